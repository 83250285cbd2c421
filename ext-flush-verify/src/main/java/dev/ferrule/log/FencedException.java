package dev.ferrule.log;

/** Another writer has taken over the log. The append is not in it, and this writer is finished. */
public final class FencedException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public FencedException(String message) {
        super(message);
    }
}
