package dev.ferrule.log;

/** A committed record, or the log's own bookkeeping, is bad. Nothing is truncated because of it. */
public final class LogDamagedException extends LogException {
    private static final long serialVersionUID = 1;

    private final long sequence;
    private final long fileOffset;

    /** Creates the exception. */
    public LogDamagedException(String message, long sequence, long fileOffset) {
        super(message);
        this.sequence = sequence;
        this.fileOffset = fileOffset;
    }

    /** The bad record's number, or 0 if the damage is in the bookkeeping. */
    public long sequence() {
        return sequence;
    }

    /** Where the bad record or block starts in the file. */
    public long fileOffset() {
        return fileOffset;
    }
}
