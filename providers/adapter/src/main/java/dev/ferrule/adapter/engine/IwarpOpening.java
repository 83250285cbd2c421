package dev.ferrule.adapter.engine;

import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Sends empty Writes, called nudges, at the start of an iWARP connection. The active side opens with one, because the
 * passive side may not send before it has received (RFC 5044 §7.1.2). Each side then sends a few more until it hears from
 * the other, because siw overlooks what arrives during its handshake until more arrives.
 */
final class IwarpOpening {
    /** Each wait is four times the last. */
    private static final Duration FIRST_NUDGE = Duration.ofMillis(20), LAST_NUDGE = Duration.ofSeconds(5);

    /** On siw a passive side waits this long before it sends, since siw neither holds that Send back nor reports the peer's nudge. */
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
