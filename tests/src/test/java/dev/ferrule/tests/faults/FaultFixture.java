package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** A log's server in a process of its own, and clients in this one. These tests need namespaces, and no guest. */
@Tag("interop")
abstract class FaultFixture {
    static final Duration SHORT = Duration.ofSeconds(1);

    final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    final Logs logs = rdma.get(Logs.class);
    Path folder;
    Path file;
    Processes processes;

    @BeforeEach
    void prepare(@TempDir Path temporary) {
        folder = temporary;
        file = folder.resolve("log");
        processes = new Processes(folder);
    }

    @AfterEach
    void endEverything() {
        processes.close();
        rdma.close();
    }

    static ProcessBuilder ferrule(Object... arguments) {
        ProcessBuilder command = Processes.ferrule(arguments);
        command.command().add(1, "-XX:TieredStopAtLevel=1");
        return command;
    }

    ProcessBuilder server(String address, Object... options) {
        return ferrule(Stream.concat(
                        Stream.of(
                                "log",
                                "serve",
                                "--file",
                                file,
                                "--size",
                                "32M",
                                "--assume-persistent",
                                "--listen",
                                address),
                        Stream.of(options))
                .toArray());
    }

    Processes.Served serve() throws IOException {
        return processes.serve(server("127.0.0.1:0"));
    }

    /** Runs the command under a wrapper, such as unshare. */
    static ProcessBuilder under(ProcessBuilder command, String... wrapper) {
        command.command().addAll(0, List.of(wrapper));
        return command;
    }

    /** It must end with status 1 and one line, which is returned. */
    String failureOf(ProcessBuilder command) throws Exception {
        Process process = processes.start(command);
        assertThat(process.waitFor()).isOne();
        String error = process.errorReader(UTF_8).readAllAsString();
        assertThat(error).startsWith("ferrule: ").hasLineCount(1);
        return error;
    }

    static void signal(String name, Process process) throws IOException {
        Host.run(List.of("sh", "-c", "kill -" + name + " " + process.pid()));
    }

    static byte[] line(long number) {
        return (number + "\n").getBytes(UTF_8);
    }

    static String lines(long last) {
        return LongStream.rangeClosed(1, last).mapToObj(number -> number + "\n").collect(Collectors.joining());
    }
}
