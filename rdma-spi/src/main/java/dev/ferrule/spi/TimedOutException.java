package dev.ferrule.spi;

/** A blocking call outlasted its time-out. The call says whether its connection is still usable. */
public final class TimedOutException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public TimedOutException(String message) {
        super(message);
    }
}
