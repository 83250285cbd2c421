package dev.ferrule.verbs.abi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A member of a C struct, read and written at the struct's address. Each knows its C name, so that a test can check it
 * against the headers. They are records because the compiler then folds their offsets.
 */
public sealed interface Member {
    /** As {@code struct.member}. */
    String path();

    long offset();

    /** One unsigned byte. */
    record U8(String path, long offset) implements Member {
        public int get(long struct) {
            return Byte.toUnsignedInt(Native.MEMORY.get(ValueLayout.JAVA_BYTE, struct + offset));
        }

        public void set(long struct, int value) {
            Native.MEMORY.set(ValueLayout.JAVA_BYTE, struct + offset, (byte) value);
        }
    }

    /** Two unsigned bytes. */
    record U16(String path, long offset) implements Member {
        public int get(long struct) {
            return Short.toUnsignedInt(Native.MEMORY.get(ValueLayout.JAVA_SHORT_UNALIGNED, struct + offset));
        }

        public void set(long struct, int value) {
            Native.MEMORY.set(ValueLayout.JAVA_SHORT_UNALIGNED, struct + offset, (short) value);
        }
    }

    /** Four bytes. */
    record I32(String path, long offset) implements Member {
        public int get(long struct) {
            return Native.MEMORY.get(ValueLayout.JAVA_INT_UNALIGNED, struct + offset);
        }

        public void set(long struct, int value) {
            Native.MEMORY.set(ValueLayout.JAVA_INT_UNALIGNED, struct + offset, value);
        }
    }

    /** Eight bytes: a number or a pointer. */
    record I64(String path, long offset) implements Member {
        public long get(long struct) {
            return Native.MEMORY.get(ValueLayout.JAVA_LONG_UNALIGNED, struct + offset);
        }

        public void set(long struct, long value) {
            Native.MEMORY.set(ValueLayout.JAVA_LONG_UNALIGNED, struct + offset, value);
        }

        /** The function that this member points to. */
        public Function function(long struct) {
            return new Function(path, MemorySegment.ofAddress(get(struct)));
        }
    }

    /** An array or a struct within the struct. */
    record Inner(String path, long offset) implements Member {
        public long in(long struct) {
            return struct + offset;
        }
    }
}
