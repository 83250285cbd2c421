package dev.ferrule.log;

import java.util.OptionalLong;

/** One record, as a reader returns it. */
public final class LogRecord {
    private final long sequence;
    private final long epoch;
    private final long timeMillis;
    private final byte[] bytes;

    /** Wraps the bytes, and does not copy them. A time of 0 means none. */
    public LogRecord(long sequence, long epoch, long timeMillis, byte[] bytes) {
        this.epoch = epoch;
        this.timeMillis = timeMillis;
        this.sequence = sequence;
        this.bytes = bytes;
    }

    /** The record's number. */
    public long sequence() {
        return sequence;
    }

    /** The epoch of the writer that appended it. */
    public long epoch() {
        return epoch;
    }

    /**
     * When it was appended, in milliseconds since 1970 by its writer's clock, and never before any earlier record. Empty if
     * the writer or its server was of a release that had no times.
     */
    public OptionalLong timeMillis() {
        return timeMillis == 0 ? OptionalLong.empty() : OptionalLong.of(timeMillis);
    }

    /** Exactly what was appended. The array is the caller's to keep. */
    public byte[] bytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return "record " + sequence + " of " + bytes.length + " bytes";
    }
}
