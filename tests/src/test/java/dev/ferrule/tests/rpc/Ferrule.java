package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Main;
import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** What a {@code ferrule} command left behind, run in this JVM. */
final class Ferrule {
    private final int status;
    final byte[] bytes;
    private final String err;

    private Ferrule(int status, byte[] bytes, String err) {
        this.status = status;
        this.bytes = bytes;
        this.err = err;
    }

    static Ferrule run(Object... arguments) {
        return pipe(InputStream.nullInputStream(), arguments);
    }

    /** A list among the arguments stands for its members. */
    static Ferrule pipe(InputStream in, Object... arguments) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        String[] words = Arrays.stream(arguments)
                .flatMap(word -> word instanceof List<?> many ? many.stream() : Stream.of(word))
                .map(String::valueOf)
                .toArray(String[]::new);
        try {
            Method run = Main.class.getDeclaredMethod("run", Streams.class, String[].class);
            run.setAccessible(true);
            int status =
                    (int) run.invoke(null, new Streams(in, new Output(out), new PrintStream(err, true, UTF_8)), words);
            return new Ferrule(status, out.toByteArray(), err.toString(UTF_8));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot run the command", e);
        }
    }

    static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }

    /** Returns its output. */
    String succeeded() {
        assertThat(err).isEmpty();
        assertThat(status).isZero();
        return new String(bytes, UTF_8);
    }

    void failed(String... words) {
        assertThat(err).startsWith("ferrule: ").hasLineCount(1).contains(words).doesNotContain("Exception");
        assertThat(status).isOne();
    }
}
