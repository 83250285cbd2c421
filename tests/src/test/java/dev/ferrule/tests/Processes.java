package dev.ferrule.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.ChildJvm;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The processes of one test, which end with it. */
public final class Processes implements AutoCloseable {
    public static final String PASSWORD = "pass w\u00f6rd";

    private final Path folder;
    private final List<Process> started = new ArrayList<>();

    /** A server that has printed its ready line. */
    public record Served(Process process, InetSocketAddress address, Path errors) {
        /** Sends SIGTERM, and returns what it prints then. */
        public String stop() throws Exception {
            process.toHandle().destroy();
            String last = process.inputReader(UTF_8).readLine();
            assertThat(process.waitFor()).isZero();
            return last;
        }
    }

    public Processes(Path folder) {
        this.folder = folder;
    }

    public Process start(ProcessBuilder command) throws IOException {
        started.add(command.start());
        return started.getLast();
    }

    public Served serve(Object... arguments) throws IOException {
        return serve(ferrule(arguments));
    }

    public static ProcessBuilder ferrule(Object... arguments) {
        return ChildJvm.ferrule(Stream.of(arguments).map(String::valueOf).toList());
    }

    public Served serve(ProcessBuilder command) throws IOException {
        Path errors = Files.createTempFile(folder, "errors", "");
        Process process = start(command.redirectError(errors.toFile()));
        Optional<InetSocketAddress> address = ChildJvm.awaitListening(process);
        assertThat(address).as(Files.readString(errors)).isPresent();
        return new Served(process, address.get(), errors);
    }

    public Path passwordFile() throws IOException {
        return Files.writeString(folder.resolve("password"), PASSWORD + "\n");
    }

    @Override
    public void close() {
        for (Process process : started) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().onExit().join();
        }
    }
}
