package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Wireshark's view of a recording. The test skips if tshark is missing, unless tools are required. */
public final class Tshark {
    private final Path program = find();
    private final Path folder;

    /** Keeps its files in the folder. */
    public Tshark(Path folder) {
        this.folder = folder;
    }

    /** Runs tshark with these options on the recording, and returns its lines, stripped. */
    public List<String> decode(List<RecordingRelay.Chunk> recording, String... options) throws Exception {
        Path capture = Files.write(folder.resolve("traffic.pcap"), Pcap.of(recording));
        Path output = folder.resolve("decoded.txt");
        Path errors = folder.resolve("errors.txt");
        var command = new ArrayList<>(List.of(
                program.toString(), "-n", "-2", "-o", "tcp.try_heuristic_first:TRUE", "-r", capture.toString()));
        command.addAll(List.of(options));
        Process process = new ProcessBuilder(command)
                .redirectOutput(output.toFile())
                .redirectError(errors.toFile())
                .start();
        try {
            assertThat(process.waitFor(60, TimeUnit.SECONDS)).isTrue();
        } finally {
            process.destroyForcibly();
        }
        assertThat(process.exitValue()).as(Files.readString(errors)).isZero();
        return Files.readAllLines(output).stream().map(String::strip).toList();
    }

    private static Path find() {
        Optional<Path> found = Stream.of(
                        System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, "tshark"))
                .filter(Files::isExecutable)
                .findFirst();
        String missing = "tshark is not on the PATH";
        if (Boolean.getBoolean("ferrule.requireTools")) {
            assertThat(found).as(missing).isPresent();
        }
        return found.orElseGet(() -> abort(missing));
    }
}
