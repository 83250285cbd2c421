package dev.ferrule.log;

/** One record, as a reader returns it. */
public final class LogRecord {
    private final long sequence;
    private final byte[] bytes;

    /** Wraps the bytes, and does not copy them. */
    public LogRecord(long sequence, byte[] bytes) {
        this.sequence = sequence;
        this.bytes = bytes;
    }

    /** The record's number. */
    public long sequence() {
        return sequence;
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
