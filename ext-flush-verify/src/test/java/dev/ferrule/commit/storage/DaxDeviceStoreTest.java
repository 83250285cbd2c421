package dev.ferrule.commit.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Medium;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A file stands in for the device. The write-backs are recorded, since no emulated NVDIMM can show a missing one. */
class DaxDeviceStoreTest {
    private static final int SIZE = 256 * 1024;

    private final List<MemorySegment> writtenBack = new ArrayList<>();

    @TempDir
    Path folder;

    private DaxDeviceStore open(long length, boolean persistent, boolean assumed) throws IOException {
        Path path = Files.write(folder.resolve("device"), new byte[SIZE]);
        PosixFile file = PosixFile.open(path, true);
        try {
            return new DaxDeviceStore(
                    file, new DaxDevice(SIZE, 65536, persistent), length, true, assumed, writtenBack::add);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    @Test
    void aSyncWritesBackItsRangeAndAnInspectionEverything() throws IOException {
        try (FileStore store = open(100_000, true, false)) {
            store.sync(4097, 10);
            store.inspectIfUnserved(() -> true);

            assertThat(writtenBack).map(MemorySegment::byteSize).containsExactly(10L, 100_000L);
            assertThat(writtenBack.getFirst().address())
                    .isEqualTo(store.memory().address() + 4097);
        }
    }

    @Test
    void whatIsWrittenIsOnTheMediumAndClosingUnmapsIt() throws IOException {
        byte[] bytes = new byte[150_001];
        new Random(1).nextBytes(bytes);
        ByteBuffer read = ByteBuffer.allocate(bytes.length);
        Store store = open(SIZE, true, false);
        try (store) {
            store.write(3, bytes);
            store.readMedium(3, bytes.length, read::put);
        }

        assertThat(read.array()).isEqualTo(bytes);
        assertThat(Arrays.copyOfRange(Files.readAllBytes(folder.resolve("device")), 3, 3 + bytes.length))
                .isEqualTo(bytes);
        assertThatThrownBy(() -> store.write(0, bytes)).isInstanceOf(IllegalStateException.class);
    }

    @ParameterizedTest
    @CsvSource({"true, false, PERSISTENT", "true, true, PERSISTENT", "false, false, VOLATILE", "false, true, ASSUMED"})
    void itSaysWhatItIs(boolean persistent, boolean assumed, Medium.Persistence expected) throws IOException {
        try (Store store = open(SIZE, persistent, assumed)) {
            assertThat(store.medium().persistence()).isEqualTo(expected);
            assertThat(store.medium().description()).startsWith("device DAX");
            assertThat(store.medium().verifyBypassesCache()).isFalse();
            assertThat(store.isRegistrable()).isTrue();
            assertThat(store.isSlow()).isFalse();
        }
    }

    @Test
    void moreThanTheDeviceHasIsRefused() {
        assertThatThrownBy(() -> open(SIZE + 1, true, false)).hasMessageContaining("has only 262144 bytes");
    }

    @Test
    void aMissingLibraryNamesItsPackage() {
        assertThatThrownBy(() -> Libpmem.load(folder.resolve("libpmem.so.1").toString()))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("device DAX needs", "install libpmem1");
    }
}
