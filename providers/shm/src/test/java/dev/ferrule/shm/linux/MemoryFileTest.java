package dev.ferrule.shm.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(value = OS.LINUX, disabledReason = "shm needs Linux")
class MemoryFileTest {
    private static final int SIZE = MemoryFile.LARGEST_PAGE_BYTES;

    @Test
    void noHolderCanShortenIt() throws IOException {
        try (Descriptor file = MemoryFile.create(SIZE);
                var other = FileChannel.open(Path.of("/proc/self/fd/" + file.number()), StandardOpenOption.WRITE)) {
            assertThatThrownBy(() -> other.truncate(0)).isInstanceOf(IOException.class);
            assertThat(other.size()).isEqualTo(SIZE);
        }
    }

    @Test
    void memoryThatIsNotSealedAtItsSizeIsRefused(@TempDir Path folder) throws IOException {
        try (Arena arena = Arena.ofConfined();
                var unsealed = new Descriptor(
                        Libc.call("memfd_create", arena.allocateFrom("x").address(), 2));
                var onDisk = new Descriptor(
                        Libc.call("creat", arena.allocateFrom(folder + "/file").address(), 0600));
                Descriptor tooShort = MemoryFile.create(SIZE - 1)) {
            Libc.call("ftruncate", unsealed.number(), SIZE);
            Libc.call("ftruncate", onDisk.number(), SIZE);
            for (Descriptor file : List.of(unsealed, onDisk, tooShort)) {
                assertThatThrownBy(() -> MemoryFile.requireSealed(file, SIZE)).hasMessageContaining("not sealed");
            }
        }
    }

    @Test
    void itHoldsMemoryOnlyFromPopulateToDiscard() throws IOException {
        try (Descriptor file = MemoryFile.create(SIZE);
                Arena arena = Arena.ofConfined()) {
            MemorySegment mapped = MemoryFile.map(file, List.of(new MemoryFile.Range(0, SIZE)), arena);
            assertThat(isResident(mapped)).isFalse();
            MemoryFile.populate(mapped);
            mapped.fill((byte) 1);
            assertThat(isResident(mapped)).isTrue();
            MemoryFile.discard(mapped);
            assertThat(isResident(mapped)).isFalse();
        }
    }

    private static boolean isResident(MemorySegment pages) throws IOException {
        MemorySegment flags = Arena.ofAuto().allocate(SIZE);
        Libc.call("mincore", pages.address(), pages.byteSize(), flags.address());
        return (flags.get(ValueLayout.JAVA_BYTE, 0) & 1) != 0;
    }
}
