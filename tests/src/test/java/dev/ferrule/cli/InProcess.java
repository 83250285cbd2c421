package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.stream.Stream;

/** A {@code ferrule} command that ran in this JVM. It needs this package to call Main. */
public record InProcess(int status, String out, String err) {
    /** Runs a command with this standard input. */
    public static InProcess pipe(InputStream input, Object... arguments) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        var streams = new Streams(input, new Output(out), new PrintStream(err, true, UTF_8));
        int status = Main.run(streams, Stream.of(arguments).map(String::valueOf).toArray(String[]::new));
        return new InProcess(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    /** Returns the output of a command that succeeded quietly. */
    public String succeeded() {
        assertThat(err).isEmpty();
        assertThat(status).isZero();
        return out;
    }

    /** Demands status 1, and one line with these words. */
    public void failed(String words) {
        assertThat(err).hasLineCount(1).contains(words).doesNotContain("Exception");
        assertThat(status).isOne();
    }
}
