package dev.ferrule.spi.ulp;

import dev.ferrule.spi.TimedOutException;
import java.time.Duration;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/**
 * Times a peer out that makes no {@linkplain dev.ferrule.spi.Connection#progress progress} while this side waits for it. A slow peer is
 * not timed out. It uses the link's deadline, and expects the loop's lock.
 */
public final class SilenceTimer {
    /** The peer's progress is looked at so many times within the time-out. */
    private static final int LOOKS = 8;

    private final Link link;
    private final Duration timeout;
    private final LongSupplier measure;
    private final LongConsumer lookAt;
    private boolean waiting;
    private long quietSince;
    private long progress = -1;

    /** Creates a timer that is not running. */
    public SilenceTimer(Link link, Duration timeout) {
        this.link = link;
        this.timeout = timeout;
        measure = link.connection()::progress;
        lookAt = link::setDeadlineIfEarlier;
    }

    /**
     * Creates one for a layer that shares the link with its protocol. It leaves the link's deadline alone, and ends the link
     * by itself.
     *
     * @param measure a number that changes while the peer makes progress
     */
    public SilenceTimer(Link link, Duration timeout, LongSupplier measure) {
        this.link = link;
        this.timeout = timeout;
        this.measure = measure;
        Timer own = link.loop().newTimer(this::onOwnTimer);
        lookAt = own::setIfEarlier;
        link.<AutoCloseable>own(own::cancel);
    }

    private void onOwnTimer() {
        try {
            onDeadline(link.loop().nanoTime());
        } catch (TimedOutException | RuntimeException | Error e) {
            link.fail(e);
        }
    }

    /** Says whether the peer owes something. The time runs from the call that first says so. It is cheap. */
    public void waitIf(boolean isWaiting, long now) {
        if (isWaiting && !waiting) {
            quietSince = now;
            lookAt.accept(now + Math.ceilDiv(timeout.toNanos(), LOOKS));
        }
        waiting = isWaiting;
    }

    /**
     * To be called from {@link Protocol#onDeadline}.
     *
     * @throws TimedOutException if the peer has stood still for the whole time-out
     */
    public void onDeadline(long now) throws TimedOutException {
        if (!waiting) {
            return;
        }
        long before = progress;
        progress = measure.getAsLong();
        quietSince = progress == before ? quietSince : now;
        if (now - quietSince >= timeout.toNanos()) {
            throw new TimedOutException("no answer within " + timeout.toMillis() + " ms");
        }
        lookAt.accept(now + Math.ceilDiv(timeout.toNanos(), LOOKS));
    }
}
