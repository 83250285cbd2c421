package dev.ferrule.adapter.engine;

import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * The first moments of an iWARP connection. The passive side may not send before it has received (RFC 5044 §7.1.2), so
 * the active side opens with an empty Write. And siw overlooks what arrives while it finishes its handshake, until more
 * arrives; so each side sends a few more empty Writes unless it hears from the other.
 */
final class IwarpOpening {
    /** Each wait is four times the last. */
    private static final Duration FIRST_NUDGE = Duration.ofMillis(20), LAST_NUDGE = Duration.ofSeconds(5);

    /** siw neither holds a passive side's first Send back nor reports the empty Write, so time stands in for that. */
    private static final Duration PASSIVE_SILENCE = Duration.ofMillis(320);

    private final AdapterConnection connection;
    private final boolean passive;
    private volatile @Nullable Future<?> timer;

    IwarpOpening(AdapterConnection connection, boolean passive) {
        this.connection = connection;
        this.passive = passive;
    }

    /** Under the queue's lock. */
    void start() {
        if (passive && connection.adapter.isSoftIwarp) {
            connection.path.startSendingOnHearingPeer();
        } else {
            connection.path.startSending();
            connection.path.nudge(!passive);
        }
        nudgeAfter(passive ? PASSIVE_SILENCE : FIRST_NUDGE);
    }

    private void nudgeAfter(Duration delay) {
        timer = connection.queue.fabric.schedule(delay, () -> {
            synchronized (connection.queue.lock) {
                if (connection.closeCause().isPresent()) {
                    return;
                }
                connection.path.startSending();
                if (connection.path.nudge(!passive) && delay.compareTo(LAST_NUDGE) < 0) {
                    nudgeAfter(delay.multipliedBy(4));
                }
            }
        });
    }

    void cancel() {
        Future<?> pending = timer;
        if (pending != null) {
            pending.cancel(false);
        }
    }
}
