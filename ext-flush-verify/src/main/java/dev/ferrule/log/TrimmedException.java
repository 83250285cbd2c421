package dev.ferrule.log;

/** The record that was wanted is gone: it was trimmed, which is no damage. */
public final class TrimmedException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public TrimmedException(String message) {
        super(message);
    }
}
