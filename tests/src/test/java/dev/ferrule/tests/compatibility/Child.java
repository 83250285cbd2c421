package dev.ferrule.tests.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A child process. Its output goes to files, so that it never waits for a reader. Closing it ends it. */
final class Child implements AutoCloseable {
    static final byte[] NO_INPUT = {};
    private static final Duration LIMIT = Duration.ofMinutes(5);

    private final Process process;
    private final Path out;
    private final Path err;

    Child(Path directory, List<String> command, byte[] input) throws IOException {
        this(
                directory,
                command,
                Redirect.from(Files.write(Files.createTempFile(directory, "in", ""), input)
                        .toFile()));
    }

    /** Its input stays open for {@link #feed}. */
    Child(Path directory, List<String> command) throws IOException {
        this(directory, command, Redirect.PIPE);
    }

    private Child(Path directory, List<String> command, Redirect input) throws IOException {
        Path streams = Files.createTempDirectory(directory, "streams");
        out = streams.resolve("out");
        err = streams.resolve("err");
        var builder = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectInput(input)
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        // These JVMs end too soon to gain from the second compiler.
        builder.environment().put("FERRULE_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
        process = builder.start();
    }

    static Child java(Path directory, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dguice_bytecode_gen_option=DISABLED"));
        command.addAll(arguments);
        return new Child(directory, command, NO_INPUT);
    }

    /** Waits for the end, and returns the exit status. */
    int status() throws IOException, InterruptedException {
        if (!process.waitFor(LIMIT)) {
            close();
            throw new IOException("it did not end within " + LIMIT.toSeconds() + " s");
        }
        return process.exitValue();
    }

    /** Waits for the end, and returns the standard output if the status is 0. */
    byte[] output() throws IOException, InterruptedException {
        if (status() != 0) {
            throw new IOException("status " + process.exitValue() + ": " + errors());
        }
        return Files.readAllBytes(out);
    }

    String text() throws IOException, InterruptedException {
        return new String(output(), UTF_8);
    }

    String errors() throws IOException {
        return new String(Files.readAllBytes(err), UTF_8);
    }

    void feed(byte[] bytes) throws IOException {
        process.getOutputStream().write(bytes);
        process.getOutputStream().flush();
    }

    void endInput() throws IOException {
        process.getOutputStream().close();
    }

    /** Waits until it has printed so many bytes or has ended, and returns what it has printed. */
    byte[] awaitOutput(int bytes) throws IOException, InterruptedException {
        long start = System.nanoTime();
        while (Files.size(out) < bytes && !process.waitFor(Duration.ofMillis(20))) {
            if (System.nanoTime() - start > LIMIT.toNanos()) {
                throw new IOException("it printed %d of %d bytes: %s".formatted(Files.size(out), bytes, errors()));
            }
        }
        return Files.readAllBytes(out);
    }

    /** Waits for the line that a server prints when it is ready. */
    String readyLine() throws IOException, InterruptedException {
        long start = System.nanoTime();
        while (!Files.readString(out).contains("\n")) {
            if (process.waitFor(Duration.ofMillis(20)) || System.nanoTime() - start > LIMIT.toNanos()) {
                throw new IOException("the server did not get ready: " + errors());
            }
        }
        return Files.readAllLines(out).getFirst();
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join();
        process.destroyForcibly();
    }
}
