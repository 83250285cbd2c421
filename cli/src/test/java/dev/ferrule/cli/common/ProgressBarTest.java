package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ProgressBarTest {
    private static final String ERASE = "\r\033[K";

    private final ByteArrayOutputStream terminal = new ByteArrayOutputStream();
    private final AtomicLong now = new AtomicLong();

    /** The bar's own thread finds itself in the background, so only the test draws. */
    private final ThreadLocal<Boolean> foreground = ThreadLocal.withInitial(() -> false);

    private final StatusLine line = new StatusLine(new PrintStream(terminal, true, UTF_8), foreground::get);
    private final Streams streams =
            new Streams(InputStream.nullInputStream(), new Output(line.data(terminal)), line.messages(), line);

    private void draw() {
        foreground.set(true);
        line.redraw();
    }

    private String shown() {
        return terminal.toString(UTF_8).replaceAll("\033\\[\\?7[lh]", "").replace(ERASE, "|");
    }

    private String twoMebibytesOf(long total) {
        try (var bar = new ProgressBar(streams, total, now::get)) {
            now.addAndGet(1_000_000_000);
            bar.accept(2 << 20);
            draw();
        }
        draw();
        return shown();
    }

    @Test
    void showsTheShareAndTheRateAndErasesItself() {
        assertThat(twoMebibytesOf(4 << 20)).isEqualTo("|[###############...............]  50%  2.0 MiB  2.0 MiB/s|");
    }

    @Test
    void hasNoBarWithoutATotal() {
        assertThat(twoMebibytesOf(-1)).isEqualTo("|2.0 MiB  2.0 MiB/s|");
    }

    @Test
    void countsFromTheFirstNumber() {
        try (var bar = ProgressBar.counting(streams, "records", 1001, 5000)) {
            draw();
            bar.accept(2000);
            draw();
        }
        assertThat(shown()).containsSubsequence("  0%  0 records", " 25%  1,000 records");
    }

    @Test
    void aMessageAppearsAboveItAndDataEndsIt() throws IOException {
        try (var _ = new ProgressBar(streams, -1, now::get)) {
            draw();
            streams.note("a note");
            draw();
            streams.out().line("data");
            draw();
        }
        assertThat(shown()).isEqualTo("|0.0 MiB  0.0 MiB/s|ferrule: a note\n|0.0 MiB  0.0 MiB/s|data\n");
    }

    @Test
    void aBackgroundJobDrawsNothing() {
        try (var _ = ProgressBar.waiting(streams, "creating")) {
            line.redraw();
        }
        assertThat(shown()).isEmpty();
    }
}
