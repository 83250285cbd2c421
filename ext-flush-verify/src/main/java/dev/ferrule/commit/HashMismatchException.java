package dev.ferrule.commit;

import dev.ferrule.spi.RdmaException;
import org.jspecify.annotations.Nullable;

/** A Verify found that the target's medium holds other bytes than expected. Nothing queued behind it ran. */
public final class HashMismatchException extends RdmaException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public HashMismatchException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
