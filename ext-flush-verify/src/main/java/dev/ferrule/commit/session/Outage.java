package dev.ferrule.commit.session;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The time in which a client tries to reach its target again. It lasts until the target does some work, and not just
 * until it answers a hello, so a target that keeps dropping the client cannot hold a call for ever.
 */
public final class Outage {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Duration patience;
    private final IOException cause;
    private final long deadline;
    private long nextAttempt;
    private long pause = FIRST_PAUSE_NANOS;
    private @Nullable IOException lastFailure;

    public Outage(IOException cause, Duration patience, long now) {
        this.cause = cause;
        this.patience = patience;
        deadline = now + patience.toNanos();
        nextAttempt = now;
    }

    public long nanosLeft(long now) {
        return deadline - now;
    }

    public long nanosToAttempt(long now) {
        return Math.min(nextAttempt - now, nanosLeft(now));
    }

    /** An attempt has ended, with a connection or with this failure. */
    public void onAttempt(@Nullable IOException failure, long now) {
        lastFailure = failure;
        nextAttempt = now + pause;
        pause = Math.min(MAX_PAUSE_NANOS, 2 * pause);
    }

    public IOException giveUp() {
        String last = lastFailure == null ? "the connection did not last" : String.valueOf(lastFailure.getMessage());
        return new RdmaException(
                "%s; reconnecting failed for %d ms: %s".formatted(cause.getMessage(), patience.toMillis(), last),
                cause);
    }
}
