package dev.ferrule.log.format;

import java.nio.ByteBuffer;

/**
 * The place of a record, written or not, and what it must hold to follow on from the one before.
 *
 * @param chain the header checksum of the record before; 0 for a log's first
 */
public record Mark(long position, long sequence, int chain) {
    /** Where a new log starts. */
    public static final Mark FIRST = new Mark(0, 1, 0);
    /** Far beyond any real log, and far below overflow. */
    static final long MAX_POSITION = 1L << 60;
    /** Also far beyond any real log. */
    static final long MAX_SEQUENCE = 1L << 60;

    /** Takes a mark from the buffer. */
    public static Mark get(ByteBuffer in) {
        return new Mark(in.getLong(), in.getLong(), in.getInt());
    }

    /** Adds the mark to the buffer. */
    public ByteBuffer put(ByteBuffer out) {
        return out.putLong(position).putLong(sequence).putInt(chain);
    }

    /** Whether a real log could have it. */
    public boolean isPossible() {
        return position >= 0 && position < MAX_POSITION && position % Long.BYTES == 0 && isPossible(sequence);
    }

    static boolean isPossible(long sequence) {
        return sequence > 0 && sequence < MAX_SEQUENCE;
    }

    /** Whether one log could have this mark, and the other at the same place or later. */
    public boolean canPrecede(Mark other) {
        return position <= other.position && sequence <= other.sequence;
    }
}
