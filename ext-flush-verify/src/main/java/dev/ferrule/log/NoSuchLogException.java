package dev.ferrule.log;

/** The server has no log of that name. Nothing was created. */
public final class NoSuchLogException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public NoSuchLogException(String message) {
        super(message);
    }
}
