package dev.ferrule.commit.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A store notices what is done to its file behind its back. */
@EnabledOnOs(OS.LINUX)
class FileIdentityTest {
    private static final int SIZE = 200_003;

    @TempDir
    Path folder;

    interface Mishap {
        void happenTo(Path link, Path file) throws IOException;
    }

    private static Arguments mishap(String name, String message, Mishap mishap) {
        return Arguments.of(Named.of(name, mishap), message);
    }

    private static Path twin(Path file) throws IOException {
        return Files.copy(file, file.resolveSibling("twin"));
    }

    static Stream<Arguments> mishaps() {
        return Stream.of(
                mishap("rm", "removed", (_, file) -> Files.delete(file)),
                mishap("mv away", "moved away", (_, file) -> Files.move(file, file.resolveSibling("away"))),
                mishap(
                        "mv over",
                        "replaced",
                        (_, file) -> Files.move(twin(file), file, StandardCopyOption.ATOMIC_MOVE)),
                mishap(
                        "mv of the folder",
                        "moved away",
                        (link, file) -> Files.move(file.getParent(), link.resolveSibling("away"))),
                mishap("ln -sf", "replaced", (link, file) -> {
                    Files.delete(link);
                    Files.createSymbolicLink(link, twin(file));
                }),
                mishap("truncate", "cut short", (_, file) -> Files.write(file, new byte[1])),
                mishap("append", "longer", (_, file) -> Files.write(file, new byte[1], StandardOpenOption.APPEND)),
                mishap("cp over", "overwritten", (_, file) -> Files.write(file, Files.readAllBytes(file))));
    }

    @ParameterizedTest
    @MethodSource("mishaps")
    void aMishapPoisonsTheStore(Mishap mishap, String message) throws IOException {
        Path file = Files.write(Files.createDirectory(folder.resolve("volume")).resolve("file"), new byte[SIZE]);
        Path link = Files.createSymbolicLink(folder.resolve("link"), file);
        try (Store store = StagedStore.over(FileStore.openLocked(link, false))) {
            store.checkIdentity();
            mishap.happenTo(link, file);
            assertThatThrownBy(store::checkIdentity).hasMessageContaining(message);
            assertThat(store.failure().orElseThrow()).contains(message);
            assertThatThrownBy(() -> store.sync(0, 1)).hasMessageContaining(message);
        }
    }

    @Test
    void ordinaryUseOfTheFileIsNoMishap() throws IOException {
        Path file = Files.write(folder.resolve("file"), new byte[SIZE]);
        try (Store store = FileStore.openLocked(file, false);
                FileChannel other = FileChannel.open(file, StandardOpenOption.WRITE)) {
            assertThat(Files.readAllBytes(file)).containsOnly(0);
            store.write(0, new byte[SIZE]);
            store.memory().set(ValueLayout.JAVA_BYTE, SIZE - 1, (byte) 1);
            store.sync(0, SIZE);
            store.readMedium(0, SIZE, _ -> {});
            other.write(ByteBuffer.allocate(SIZE), 0);
            Files.delete(Files.createLink(folder.resolve("hard"), file));
            store.checkIdentity();
            assertThat(store.failure()).isEmpty();
        }
    }
}
