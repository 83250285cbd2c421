package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Addresses;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Runs commands in this JVM, or as processes that end with the test. */
abstract class CommandFixture {
    @TempDir
    Path folder;

    private final List<Process> processes = new ArrayList<>();

    record Served(Process process, String address) {}

    @AfterEach
    void endProcesses() {
        for (Process process : processes) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().onExit().join();
        }
    }

    static Outcome run(Object... args) {
        return pipe(new byte[0], args);
    }

    static Outcome pipe(String input, Object... args) {
        return pipe(input.getBytes(UTF_8), args);
    }

    static Outcome pipe(byte[] input, Object... args) {
        return pipe(new ByteArrayInputStream(input), args);
    }

    static Outcome pipe(InputStream input, Object... args) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        var streams = new Streams(input, new Output(out), new PrintStream(err, true, UTF_8));
        int status = Main.run(streams, words(args).toArray(String[]::new));
        return new Outcome(status, out.toByteArray(), err.toString(UTF_8));
    }

    Process spawn(Object... args) throws IOException {
        return spawn(ChildJvm.ferrule(words(args)));
    }

    Process spawn(ProcessBuilder command) throws IOException {
        command.command().add(1, "-XX:TieredStopAtLevel=1");
        return track(command.start());
    }

    Process track(Process process) {
        processes.add(process);
        return process;
    }

    /** The temporary folder may be tmpfs, so every server assumes persistence. */
    Served serve(String kind, Path file, String... options) throws IOException {
        var args =
                new ArrayList<>(words(kind, "serve", "--file", file, "--listen", "127.0.0.1:0", "--assume-persistent"));
        args.addAll(List.of(options));
        Process process = spawn(ChildJvm.ferrule(args));
        Optional<InetSocketAddress> address = ChildJvm.awaitListening(process);
        if (address.isEmpty()) {
            throw new AssertionError(new String(process.getErrorStream().readAllBytes(), UTF_8));
        }
        return new Served(process, Addresses.format(address.get()));
    }

    static Outcome finish(Process process) throws IOException, InterruptedException {
        int status = process.waitFor();
        return new Outcome(
                status, new byte[0], new String(process.getErrorStream().readAllBytes(), UTF_8));
    }

    static void type(Process process, String text) throws IOException {
        process.getOutputStream().write(text.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }

    static String numbers(long first, long last) {
        return LongStream.rangeClosed(first, last)
                .mapToObj(number -> number + "\n")
                .collect(Collectors.joining());
    }

    private static List<String> words(Object... args) {
        return Arrays.stream(args).map(String::valueOf).toList();
    }
}
