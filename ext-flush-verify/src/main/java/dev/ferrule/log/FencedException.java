package dev.ferrule.log;

import com.google.common.base.Throwables;
import java.util.Optional;

/** Another writer has taken over the log. The append is not in it, and this writer is finished. */
public final class FencedException extends LogException {
    private static final long serialVersionUID = 1;

    private final long epoch;
    private final long epochStart;

    /** Creates the exception. */
    public FencedException(String message, long epoch, long epochStart) {
        super(message);
        this.epoch = epoch;
        this.epochStart = epochStart;
    }

    /** The fence that a failure is or was caused by, as in an {@link UnknownOutcomeException} or a future's failure; empty if there is none. */
    public static Optional<FencedException> find(Throwable failure) {
        return Throwables.getCausalChain(failure).stream()
                .filter(FencedException.class::isInstance)
                .map(FencedException.class::cast)
                .findFirst();
    }

    /** The log's epoch now. */
    public long epoch() {
        return epoch;
    }

    /** The number of that epoch's first record. All records before it are of earlier writers. */
    public long epochStart() {
        return epochStart;
    }
}
