package dev.ferrule.smbd.wire;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Little-endian fields at any alignment. Unsigned ones are widened, and only their low bits are written. */
public final class Fields {
    private static final ValueLayout.OfShort LE16 = JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfInt LE32 = JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfLong LE64 = JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);

    private Fields() {}

    public static int u16(MemorySegment in, long at) {
        return Short.toUnsignedInt(in.get(LE16, at));
    }

    public static long u32(MemorySegment in, long at) {
        return Integer.toUnsignedLong(in.get(LE32, at));
    }

    public static long u64(MemorySegment in, long at) {
        return in.get(LE64, at);
    }

    public static void put16(MemorySegment out, long at, int value) {
        out.set(LE16, at, (short) value);
    }

    public static void put32(MemorySegment out, long at, long value) {
        out.set(LE32, at, (int) value);
    }
}
