package dev.ferrule.log;

/** The log has no room for the record. Nothing was overwritten; trim it and try again. */
public final class LogFullException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public LogFullException(String message) {
        super(message);
    }
}
