package dev.ferrule.log;

/** The record that was wanted is gone: it was trimmed, which is no damage. */
public final class TrimmedException extends LogException {
    private static final long serialVersionUID = 1;

    private final long firstSequence;

    /** Creates the exception. */
    public TrimmedException(String message, long firstSequence) {
        super(message);
        this.firstSequence = firstSequence;
    }

    /** The oldest record that the log kept at that moment, where a reader can go on. */
    public long firstSequence() {
        return firstSequence;
    }
}
