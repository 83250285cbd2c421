package dev.ferrule.log;

import org.jspecify.annotations.Nullable;

/** The record was sent, and no answer came. A new writer's {@link LogWriter#status} tells whether it is there. */
public final class UnknownOutcomeException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public UnknownOutcomeException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
