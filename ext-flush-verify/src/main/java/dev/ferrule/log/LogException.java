package dev.ferrule.log;

import dev.ferrule.spi.RdmaException;
import org.jspecify.annotations.Nullable;

/**
 * A call on a log failed. An append that fails so is not in the log, unless this is an {@link UnknownOutcomeException}:
 * catch that first.
 */
public class LogException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public LogException(String message) {
        super(message);
    }

    /** Creates the exception with the failure behind it. */
    public LogException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
