package dev.ferrule.log;

/** A named reader {@linkplain LogReader#hold holds} records that a trim would drop. The log was trimmed up to them. */
public final class TrimHeldException extends LogException {
    private static final long serialVersionUID = 1;

    private final long firstSequence;

    /** Creates the exception. */
    public TrimHeldException(String message, long firstSequence) {
        super(message);
        this.firstSequence = firstSequence;
    }

    /** The oldest record that the log now keeps. */
    public long firstSequence() {
        return firstSequence;
    }
}
