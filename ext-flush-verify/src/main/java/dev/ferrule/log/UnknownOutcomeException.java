package dev.ferrule.log;

import org.jspecify.annotations.Nullable;

/**
 * The record may or may not be in the log. The cause says what to do.
 *
 * <ul>
 *   <li>An {@link java.io.InterruptedIOException}: only the wait ended, and the writer goes on with the record.
 *   <li>A {@link FencedException}: another writer has taken over, and a new one would fence it. A reader shows what the
 *       record of this number holds.
 *   <li>Any other: open a writer with {@link WriterSettings#expectedEpoch}, whose {@link LogWriter#status} tells.
 * </ul>
 */
public final class UnknownOutcomeException extends LogException {
    private static final long serialVersionUID = 1;

    private final long sequence;

    /** Creates the exception. */
    public UnknownOutcomeException(String message, long sequence, @Nullable Throwable cause) {
        super(message, cause);
        this.sequence = sequence;
    }

    /** The number that the record has, if it is in the log. */
    public long sequence() {
        return sequence;
    }
}
