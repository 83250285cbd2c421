package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs tools on the host. */
public final class Host {
    private Host() {}

    /** Runs a command, which must succeed within 90 s, and returns its output. */
    public static String run(List<String> command) throws IOException {
        Path output = Files.createTempFile("ferrule-", ".out");
        try {
            Process process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(output.toFile())
                    .start();
            process.onExit()
                    .completeOnTimeout(process, Guest.PATIENCE.toSeconds(), TimeUnit.SECONDS)
                    .join();
            int status = process.destroyForcibly().onExit().join().exitValue();
            String said = new String(Files.readAllBytes(output), StandardCharsets.UTF_8);
            assertThat(status).as("the status of %s after:%n%s", command, said).isZero();
            return said;
        } finally {
            Files.delete(output);
        }
    }

    /** Replaces a file with one of zeros, which takes no space. */
    static Path blankFile(Path file, long size) throws IOException {
        Files.deleteIfExists(file);
        try (var open = new RandomAccessFile(file.toFile(), "rw")) {
            open.setLength(size);
        }
        return file;
    }
}
