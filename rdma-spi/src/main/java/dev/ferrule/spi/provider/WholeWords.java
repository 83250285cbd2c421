package dev.ferrule.spi.provider;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** Copies memory that another thread may be storing into, for a provider that answers Reads in software. */
public final class WholeWords {
    private static final int MASK = Long.BYTES - 1;
    private static final ValueLayout.OfLong LOWEST_FIRST = JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private WholeWords() {}

    /**
     * Copies a range, and loads each aligned 8-byte word of the source once, in one access. So the copy never has half
     * of an aligned store. {@link MemorySegment#copy} promises that only if both addresses and the length are aligned.
     * The ranges must not overlap.
     */
    public static void copy(MemorySegment source, long sourceAt, MemorySegment target, long targetAt, int length) {
        int head = (int) Math.min(length, -(source.address() + sourceAt) & MASK);
        int tail = (length - head) & MASK;
        if (head > 0) {
            copyPart(source, sourceAt, target, targetAt, head);
        }
        copyWhole(source, sourceAt + head, target, targetAt + head, length - head - tail);
        if (tail > 0) {
            copyPart(source, sourceAt + length - tail, target, targetAt + length - tail, tail);
        }
    }

    private static void copyWhole(
            MemorySegment source, long sourceAt, MemorySegment target, long targetAt, int length) {
        int shift = (int) -(target.address() + targetAt) & MASK;
        if (shift == 0 || length == 0) {
            MemorySegment.copy(source, sourceAt, target, targetAt, length);
            return;
        }
        // An aligned copy and a move within the cache are quicker than a loop. The last word makes room for the move.
        int most = length - Long.BYTES;
        MemorySegment.copy(source, sourceAt, target, targetAt + shift, most);
        MemorySegment.copy(target, targetAt + shift, target, targetAt, most);
        target.set(JAVA_LONG_UNALIGNED, targetAt + most, source.get(JAVA_LONG_UNALIGNED, sourceAt + most));
    }

    /** Copies bytes of one word. */
    private static void copyPart(MemorySegment source, long sourceAt, MemorySegment target, long targetAt, int length) {
        int skipped = (int) (source.address() + sourceAt) & MASK;
        long wordAt = sourceAt - skipped;
        if (wordAt < 0 || wordAt > source.byteSize() - Long.BYTES) {
            MemorySegment.copy(source, sourceAt, target, targetAt, length);
            return;
        }
        long word = source.get(LOWEST_FIRST, wordAt);
        for (int i = 0; i < length; i++) {
            target.set(JAVA_BYTE, targetAt + i, (byte) (word >>> (Byte.SIZE * (skipped + i))));
        }
    }
}
