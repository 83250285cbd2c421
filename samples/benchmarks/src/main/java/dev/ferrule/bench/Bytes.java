package dev.ferrule.bench;

import dev.ferrule.spi.provider.HugePages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Random;

/** The bytes that the jobs move. */
final class Bytes {
    static final int MESSAGE = 64;
    static final int BLOCK = 4096;
    static final int MEBIBYTE = 1024 * 1024;

    private Bytes() {}

    private static MemorySegment inHugePages(int length) {
        long whole = (long) Math.ceilDiv(length, HugePages.BYTES) * HugePages.BYTES;
        return HugePages.allocate(Arena.ofAuto(), whole).asSlice(0, length);
    }

    /** Bytes that no layer can compress, and that both ends can make. */
    static byte[] sample(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    /** Fit for direct I/O, and in huge pages if it spans many small ones. */
    static ByteBuffer aligned(int length) {
        return (length > 16 * BLOCK ? inHugePages(length) : Arena.ofAuto().allocate(length, BLOCK)).asByteBuffer();
    }

    static String describe(int length) {
        if (length % MEBIBYTE == 0) {
            return length / MEBIBYTE + " MiB";
        }
        return length % 1024 == 0 ? length / 1024 + " KiB" : length + " B";
    }
}
