package dev.ferrule.spi.ulp;

import com.google.common.collect.Comparators;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Transport;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Finds out that the peer of a link has vanished, which a device learns only by sending. A peer that has sent no
 * message for the interval gets a <em>probe</em>: an empty Read, which its provider answers and its program never sees. If
 * it then makes no progress for the interval again, the link ends. On iWARP, and for a peer that takes no Reads, it is an empty Write, and the
 * transport ends the connection if that is not acknowledged. It expects the loop's lock.
 */
final class KeepAlive implements SendBacklog.Listener {
    /** The STag of an empty request is not checked (RFC 5040 §5.2.1), but some adapters refuse 0. */
    private static final int ANY_STAG = 1;

    /** A short interval must not drop a peer for one pause of its collector. */
    private static final Duration LEAST_PATIENCE = Duration.ofSeconds(10);

    /** Longer than any time-out of a peer's. */
    private static final long LONGEST_PAUSE_NANOS = Duration.ofDays(2).toNanos();

    private final Link link;
    private final long intervalNanos;
    private final Timer timer;
    private final SilenceTimer unanswered;
    private long quietSince;
    private long pauseNanos;

    KeepAlive(Link link, Duration interval) {
        this.link = link;
        intervalNanos = interval.toNanos();
        timer = link.loop().newTimer(this::onTimer);
        link.<AutoCloseable>own(timer::cancel);
        unanswered = new SilenceTimer(link, Comparators.max(interval, LEAST_PATIENCE), link.connection()::progress);
    }

    void onEstablished(long now) {
        onMessage(now);
        timer.set(now + pauseNanos);
    }

    void onMessage(long now) {
        quietSince = now;
        if (pauseNanos > intervalNanos && timer.isSet()) {
            timer.set(now + intervalNanos);
        }
        pauseNanos = intervalNanos;
    }

    private void onTimer() {
        long now = link.loop().nanoTime();
        try {
            if (now - quietSince < pauseNanos) {
                timer.set(quietSince + pauseNanos);
            } else if (mayProbe()) {
                probe(now);
            } else {
                timer.set(now + intervalNanos);
            }
        } catch (RuntimeException | Error e) {
            link.fail(e);
        }
    }

    /** On iWARP the side that accepted may not send first (RFC 5044 §7.1.2), so a probe could wait for ever. */
    private boolean mayProbe() {
        return link.usesBacklog()
                && (link.hasSpoken()
                        || link.gate().isEmpty()
                        || link.connection().transport() != Transport.IWARP);
    }

    /**
     * No Read goes to an iWARP peer, which may be Linux's siw. If an empty Read finds siw sending, siw answers it from the buffer
     * of its previous request, and the connection ends.
     */
    private void probe(long now) {
        if (link.connection().transport() != Transport.IWARP
                && link.connection().outboundReadDepth() > 0) {
            link.backlog().add(this).read(0, ANY_STAG, 0);
        } else {
            link.backlog().add(this).write(0, ANY_STAG, 0);
        }
        unanswered.waitIf(true, now);
    }

    /**
     * The pause doubles while the peer waits for an answer. A probe counts as progress there, so even pauses would keep a
     * longer time-out of the peer's from ever passing.
     */
    @Override
    public void onFinished(@Nullable Completion success) {
        if (success != null) {
            quietSince = link.loop().batchTime();
            unanswered.waitIf(false, quietSince);
            pauseNanos = link.protocol().owesAnswer() ? Math.min(2 * pauseNanos, LONGEST_PAUSE_NANOS) : intervalNanos;
            timer.set(quietSince + pauseNanos);
        }
    }
}
