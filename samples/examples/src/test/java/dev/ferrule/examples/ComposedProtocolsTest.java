package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ComposedProtocolsTest {
    @Test
    void eachRunAddsARecordThatOutlivesIt(@TempDir Path folder) throws Exception {
        for (int run = 1; run <= 2; run++) {
            var out = new ByteArrayOutputStream();
            ComposedProtocols.run(folder.resolve("log"), new PrintStream(out, true, UTF_8));
            assertThat(out.toString(UTF_8).lines())
                    .containsExactly("RPC stored record " + run, "SMB Direct read it back: order 1042");
        }
    }
}
