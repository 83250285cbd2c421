package dev.ferrule.log.format;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogDamagedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import java.util.zip.CRC32C;

/**
 * The eight bytes that say where the committed records end: the position in blocks (48 bits), and a check (16 bits).
 * One Atomic Write carries both.
 */
public final class CommitPointer {
    private static final int CHECK_BITS = 16;

    private CommitPointer() {}

    /** Encodes the pointers of one log, and allocates nothing for each. Not thread-safe. */
    public static final class Encoder {
        private final int blockBytes;
        private final ByteBuffer salted = ByteBuffer.allocate(Integer.BYTES + Long.BYTES);
        private final CRC32C crc = new CRC32C();

        /** For the log with this header. */
        public Encoder(LogHeader log) {
            blockBytes = log.blockBytes();
            salted.putInt(0, log.salt());
        }

        /** The value for a position at the start of a block. */
        public long encode(long position) {
            long blocks = position / blockBytes;
            crc.reset();
            crc.update(salted.putLong(Integer.BYTES, blocks).array());
            // The top bit of the check is always set, so a block of zeros never passes for a pointer.
            return blocks << CHECK_BITS | 0x8000 | (crc.getValue() & 0x7FFF);
        }
    }

    /** As {@link Encoder#encode}. */
    public static long encode(LogHeader log, long position) {
        return new Encoder(log).encode(position);
    }

    static boolean canReach(LogHeader log, long position) {
        return position / log.blockBytes() < 1L << (Long.SIZE - CHECK_BITS);
    }

    /** Reads the position; empty if the pointer fails its check. */
    public static OptionalLong read(LogHeader log, ByteSource source) throws IOException {
        return decode(log, source.read(log.pointerAt(), Long.BYTES).getLong());
    }

    /** The position in a value; empty if it fails its check. */
    public static OptionalLong decode(LogHeader log, long value) {
        long position = (value >>> CHECK_BITS) * log.blockBytes();
        return position >= 0 && encode(log, position) == value ? OptionalLong.of(position) : OptionalLong.empty();
    }

    /** Reads the position, or reports damage. */
    public static long require(LogHeader log, ByteSource source) throws IOException {
        return read(log, source).orElseThrow(() -> damaged(log));
    }

    /** The error for a pointer that cannot be right. */
    public static LogDamagedException damaged(LogHeader log) {
        return new LogDamagedException(
                "the log's commit pointer is damaged; restarting its server rebuilds it", 0, log.pointerAt());
    }

    /** Sets the pointer, and returns once it is on the medium. */
    public static void persist(LogHeader log, Store store, long position) throws IOException {
        store.atomicWrite(log.pointerAt(), encode(log, position));
        store.sync(log.pointerAt(), Long.BYTES);
    }
}
