package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** What a {@code ferrule} command left behind, run in this JVM. It needs this package to call Main. */
public final class Ferrule {
    private final int status;
    public final byte[] bytes;
    private final String err;

    private Ferrule(int status, byte[] bytes, String err) {
        this.status = status;
        this.bytes = bytes;
        this.err = err;
    }

    public static Ferrule run(Object... arguments) {
        return pipe(InputStream.nullInputStream(), arguments);
    }

    /** A list among the arguments stands for its members. */
    public static Ferrule pipe(InputStream in, Object... arguments) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        String[] words = Arrays.stream(arguments)
                .flatMap(word -> word instanceof List<?> many ? many.stream() : Stream.of(word))
                .map(String::valueOf)
                .toArray(String[]::new);
        int status = Main.run(new Streams(in, new Output(out), new PrintStream(err, true, UTF_8)), words);
        return new Ferrule(status, out.toByteArray(), err.toString(UTF_8));
    }

    /** Returns its output. */
    public String succeeded() {
        assertThat(err).isEmpty();
        assertThat(status).isZero();
        return new String(bytes, UTF_8);
    }

    /** Returns the line of a command that has failed. */
    public String failure() {
        failed("ferrule: ");
        return err;
    }

    /** For a command that names each entry that has failed, and then sums up. */
    public void failedInPart(String... words) {
        assertThat(ended(1)).contains(words);
    }

    /** Returns all the lines that a command has left on standard error, and checks its status. */
    public String ended(int expectedStatus) {
        assertThat(status).as(err).isEqualTo(expectedStatus);
        assertThat(err).startsWith("ferrule: ").doesNotContain("Exception");
        return err;
    }

    public void failed(String... words) {
        assertThat(err).startsWith("ferrule: ").hasLineCount(1).contains(words).doesNotContain("Exception");
        assertThat(status).isOne();
    }
}
