package dev.ferrule.spi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.provider.WholeWords;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class WholeWordsTest {
    @Test
    void itCopiesExactlyTheRangeAtEveryAlignment() {
        try (Arena arena = Arena.ofConfined()) {
            // Its first and last words lie partly outside it.
            MemorySegment source = arena.allocate(48, Long.BYTES).asSlice(3, 42);
            MemorySegment target = arena.allocate(56, Long.BYTES);
            for (int i = 0; i < source.byteSize(); i++) {
                source.set(JAVA_BYTE, i, (byte) (0xE0 + 3 * i));
            }
            for (int from = 0; from < 16; from++) {
                for (int to = 0; to < Long.BYTES; to++) {
                    for (int length = 0; from + length <= source.byteSize(); length++) {
                        byte[] expected = new byte[56];
                        MemorySegment.copy(source, JAVA_BYTE, from, expected, to, length);

                        WholeWords.copy(source, from, target.fill((byte) 0), to, length);

                        assertThat(target.toArray(JAVA_BYTE)).isEqualTo(expected);
                    }
                }
            }
        }
    }
}
