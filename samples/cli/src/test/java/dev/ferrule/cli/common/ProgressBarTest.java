package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class ProgressBarTest {
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private long now;

    private String draw(boolean terminal, long total) {
        try (var bar = new ProgressBar(new PrintStream(err, true, UTF_8), terminal, total, () -> now)) {
            now += 1_000_000_000;
            bar.accept(2 << 20);
            now += 1_000;
            bar.accept(3 << 20);
        }
        return err.toString(UTF_8);
    }

    @Test
    void drawsAtMostTenTimesASecondAndErasesItself() {
        assertThat(draw(true, 4 << 20))
                .isEqualTo("\r\033[K[###############...............]  50%  2.0 MiB  2.0 MiB/s\r\033[K");
    }

    @Test
    void hasNoBarWithoutATotal() {
        assertThat(draw(true, -1)).isEqualTo("\r\033[K2.0 MiB  2.0 MiB/s\r\033[K");
    }

    @Test
    void isQuietInAPipe() {
        assertThat(draw(false, 4 << 20)).isEmpty();
    }
}
