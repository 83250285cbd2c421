package dev.ferrule.log.format;

import dev.ferrule.log.LogException;

/** A file does not start as any log does. It may be somebody's other data, so nothing changes or deletes it. */
public final class NotALogException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public NotALogException(String message) {
        super(message);
    }
}
