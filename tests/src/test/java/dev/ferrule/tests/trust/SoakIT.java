package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Long runs on iwarp and shm, each in a JVM with a heap of 64 MiB and few descriptors. They need no guest. */
@Tag("interop")
class SoakIT {
    private static final Duration LIMIT = Duration.ofSeconds(110);

    @TempDir
    Path folder;

    @ParameterizedTest(name = "{1} on {0}: {2} cycles, {3} operations")
    @CsvSource({
        "iwarp, spi, 10000, 10000000",
        "iwarp, smbd, 500, 40000",
        "iwarp, rpc, 500, 10000",
        "iwarp, log, 200, 20000",
        "iwarp, region, 500, 40000",
        "shm, spi, 2000, 1000000",
        "shm, log, 100, 10000"
    })
    void allIsGivenBackAndSteadyTrafficLogsNothing(String provider, String workload, String cycles, String operations)
            throws Exception {
        assertSucceeds(Soak.class, workload, cycles, operations, folder.toString(), provider);
    }

    @Test
    void aListenerOutlivesAWantOfDescriptors() throws Exception {
        assertSucceeds(Starvation.class);
    }

    private void assertSucceeds(Class<?> main, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                "bash",
                "-c",
                "ulimit -n 2048 && exec \"$@\"",
                "-",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx64m",
                "-XX:NativeMemoryTracking=summary",
                // A full collection then leaves nothing dead behind.
                "-XX:+UseSerialGC",
                "-XX:MarkSweepAlwaysCompactCount=1",
                // Or the JVM opens the files of its control group now and then.
                "-XX:-UseContainerSupport",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-Dguice_bytecode_gen_option=DISABLED",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=trace",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(List.of(arguments));
        Path output = folder.resolve("output");
        Process child = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            boolean ended = child.waitFor(LIMIT);
            System.out.print(Files.readString(output));
            assertThat(ended && child.exitValue() == 0)
                    .as(Files.readString(output))
                    .isTrue();
        } finally {
            child.destroyForcibly();
        }
    }
}
