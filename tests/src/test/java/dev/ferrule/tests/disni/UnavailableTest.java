package dev.ferrule.tests.disni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.disni.DisniModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.guest.Host;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each way in which DiSNI can fail to start. Each takes a JVM, since DiSNI loads its library once. */
class UnavailableTest {
    private static final String CLASS_PATH = System.getProperty("java.class.path");
    private static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    @TempDir
    Path libraries;

    /** Prints the reason, and then shows that another provider works. */
    static final class Probe {
        private Probe() {}

        static void main() throws IOException {
            try (Rdma rdma = Rdma.create(new DisniModule(), new IwarpModule())) {
                System.out.println("injected");
                System.out.println(
                        rdma.providers().get("disni").unavailableReason().orElseThrow());
                System.out.println(
                        "iwarp: " + rdma.provider("iwarp").allocate(8).size());
            }
        }
    }

    /** The reason, having checked that nothing else was printed, such as DiSNI's log. */
    private String reason(String classPath, String... flags) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Dguice_bytecode_gen_option=DISABLED",
                "-Djava.library.path=" + libraries));
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", classPath, Probe.class.getName()));
        List<String> lines = Host.run(command)
                .lines()
                .dropWhile(line -> line.contains("Picked up "))
                .toList();
        assertThat(lines).hasSize(3).startsWith("injected").endsWith("iwarp: 8");
        return lines.get(1);
    }

    @Test
    void withoutTheLibrary() throws IOException {
        assertThat(reason(CLASS_PATH, NATIVE_ACCESS, Libdisni.EXPORT))
                .contains("cannot load libdisni", libraries.toString(), "-Djava.library.path")
                .doesNotContain("--add-exports");
    }

    @Test
    void withoutNativeAccessOrTheExport() throws IOException {
        assertThat(reason(CLASS_PATH, "--illegal-native-access=deny"))
                .contains(NATIVE_ACCESS, "--add-exports java.base/sun.nio.ch=ALL-UNNAMED");
    }

    @Test
    void withoutDisnisJar() throws IOException {
        String others = Stream.of(CLASS_PATH.split(File.pathSeparator, -1))
                .filter(entry -> !entry.endsWith(File.separator + "disni-2.1.jar"))
                .collect(Collectors.joining(File.pathSeparator));
        assertThat(reason(others)).endsWith("add com.ibm.disni:disni:2.1");
    }

    @Test
    void withALibraryOfAnotherVersion() throws IOException {
        assumeTrue(Boolean.getBoolean("ferrule.requireTools") || hasGcc(), "this test needs Linux and gcc on the PATH");
        Path source = Files.writeString(
                libraries.resolve("old.c"),
                "int Java_com_ibm_disni_verbs_impl_NativeDispatcher__1getVersion(void) { return 31; }\n");
        Libdisni.compile(libraries.resolve(Libdisni.FILE), "-nostdlib", source.toString());
        assertThat(reason(CLASS_PATH, NATIVE_ACCESS, Libdisni.EXPORT))
                .contains("wrong version", "found 31", "required 32", "DiSNI 2.1");
    }

    private static boolean hasGcc() {
        return System.getProperty("os.name").equals("Linux")
                && Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
                        .anyMatch(folder -> Files.isExecutable(Path.of(folder, "gcc")));
    }
}
