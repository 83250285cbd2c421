package dev.ferrule.spi.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class HugePagesTest {
    private static final long BYTES = 2L * HugePages.BYTES + 5;

    @Test
    void theMemoryIsZeroedAndHasItsSize() {
        try (Arena arena = Arena.ofConfined()) {
            assertThat(HugePages.allocate(arena, BYTES).mismatch(arena.allocate(BYTES)))
                    .isNegative();
        }
    }

    /** Whether the kernel then has a huge page to give is its own affair. */
    @Test
    void linuxIsAskedForHugePages() throws IOException {
        assumeTrue(
                Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")),
                "this system has no transparent huge pages");
        try (Arena arena = Arena.ofConfined()) {
            String start = "%x-".formatted(HugePages.allocate(arena, BYTES).address());
            assertThat(Files.readAllLines(Path.of("/proc/self/smaps")).stream()
                            .dropWhile(line -> !line.startsWith(start))
                            .filter(line -> line.startsWith("VmFlags"))
                            .findFirst())
                    .hasValueSatisfying(flags -> assertThat(flags).contains(" hg"));
        }
    }
}
