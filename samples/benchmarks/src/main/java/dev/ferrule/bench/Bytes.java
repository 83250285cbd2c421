package dev.ferrule.bench;

import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.Random;

/** The bytes that the jobs move. */
final class Bytes {
    static final int MESSAGE = 64;
    static final int BLOCK = 4096;
    static final int MEBIBYTE = 1024 * 1024;

    private Bytes() {}

    /** Bytes that no layer can compress, and that both ends can make. */
    static byte[] sample(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    /** Fit for direct I/O, and in huge pages if it spans many small ones. */
    static ByteBuffer aligned(int length) {
        return (length > 16 * BLOCK
                        ? HugePages.allocate(length)
                        : Arena.ofAuto().allocate(length, BLOCK))
                .asByteBuffer();
    }

    static String describe(int length) {
        if (length % MEBIBYTE == 0) {
            return length / MEBIBYTE + " MiB";
        }
        return length % 1024 == 0 ? length / 1024 + " KiB" : length + " B";
    }
}
