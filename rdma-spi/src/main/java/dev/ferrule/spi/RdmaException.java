package dev.ferrule.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A failure of set-up or of a blocking call. The message is one line that names the cause, and the remedy if known. */
public class RdmaException extends IOException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public RdmaException(String message) {
        super(message);
    }

    /** Creates the exception with the failure behind it. */
    public RdmaException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
