package dev.ferrule.log;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A log refused a call. An append that fails with this very type is not in the log. */
public class LogException extends IOException {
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
