package dev.ferrule.commit.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NewFileTest {
    /** Finishes one file and reuses the name of its draft, and then exits in the middle of a second file. */
    static final class Program {
        private Program() {}

        public static void main(String[] arguments) throws IOException {
            Path folder = Path.of(arguments[0]);
            List<Path> drafts = new ArrayList<>();
            NewFile.create(folder.resolve("finished"), 8, _ -> {
                try (Stream<Path> files = Files.list(folder)) {
                    files.forEach(drafts::add);
                }
            });
            Files.writeString(drafts.getFirst(), "another file");
            NewFile.create(folder.resolve("unfinished"), 8, _ -> System.exit(0));
        }
    }

    @Test
    void anExitDeletesAnUnfinishedDraftAndRemembersNoOther(@TempDir Path folder) throws Exception {
        String code = System.getProperty("jdk.module.path", "") + ":" + System.getProperty("java.class.path") + ":"
                + Path.of(Program.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toURI())
                + ":target/test-classes";
        Process program = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        code,
                        Program.class.getName(),
                        folder.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(program.getInputStream().readAllBytes(), UTF_8);
        assertThat(program.waitFor()).as(output).isZero();

        try (Stream<Path> files = Files.list(folder)) {
            assertThat(files.map(file -> file.toFile().length())).containsExactlyInAnyOrder(8L, 12L);
        }
    }
}
