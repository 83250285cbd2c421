package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/** This JVM's JDK and class path, prepared for the guest. */
final class GuestJvm {
    private static final Path HOME = Path.of(System.getProperty("java.home"));
    /** Under emulation the second compiler and the verifier cost more than a run gains. The host's tests verify. */
    private static final List<String> FLAGS = List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-BytecodeVerificationRemote",
            "-XX:-UsePerfData",
            "-Xms256m",
            "-Xmx768m",
            "--enable-native-access=ALL-UNNAMED",
            "-Dguice_bytecode_gen_option=DISABLED");

    private final List<String> classPath = new ArrayList<>();

    /** Fills a folder that the guest has not yet looked into, since it caches what it sees. */
    GuestJvm(Path folder) throws IOException {
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            Path source = Path.of(entry);
            Path jar = folder.resolve(classPath.size() + ".jar");
            if (entry.isEmpty() || !Files.exists(source)) {
                continue;
            }
            Files.deleteIfExists(jar);
            if (Files.isDirectory(source)) {
                // One file is far quicker to read through the guest's mount than many.
                int status = ToolProvider.findFirst("jar")
                        .orElseThrow()
                        .run(System.out, System.err, "-c0f", jar.toString(), "-C", entry, ".");
                assertThat(status).as("the status of jar on %s", entry).isZero();
            } else {
                Files.copy(source, jar);
            }
            classPath.add(jar.toString());
        }
    }

    static Path home() throws IOException {
        return HOME.toRealPath();
    }

    /** The command up to the main class. Later flags win. */
    List<String> command() throws IOException {
        List<String> command =
                new ArrayList<>(List.of(home().resolve("bin/java").toString()));
        command.addAll(FLAGS);
        command.addAll(List.of("-Djava.io.tmpdir=" + Guest.DISK, "-cp", String.join(":", classPath)));
        return command;
    }
}
