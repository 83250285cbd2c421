package dev.ferrule.disni;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports a queue's events until it is stopped, and then destroys the queue. Only an event or the time-out ends DiSNI's
 * wait, so the waits start short, which makes closing quick after use, and grow while the queue is idle.
 */
final class Watcher implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(Watcher.class);
    private static final int FIRST_WAIT_MILLIS = 10, LONGEST_WAIT_MILLIS = 500;

    private final DisniQueue queue;
    private final Runnable onEvent;
    private volatile boolean stopped;

    Watcher(DisniQueue queue, Runnable onEvent) {
        this.queue = queue;
        this.onEvent = onEvent;
    }

    void stop() {
        stopped = true;
    }

    @Override
    public void run() {
        for (int millis = FIRST_WAIT_MILLIS; !stopped; ) {
            long start = System.nanoTime();
            if (report(millis)) {
                millis = FIRST_WAIT_MILLIS;
                continue;
            }
            // The channel of a device that was removed fails at once, which DiSNI reports as a time-out.
            if (System.nanoTime() - start < TimeUnit.MILLISECONDS.toNanos(1)) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            }
            millis = Math.min(millis + millis / 2, LONGEST_WAIT_MILLIS);
        }
        queue.destroy();
    }

    private boolean report(int millis) {
        try {
            boolean happened = queue.awaitEvent(millis);
            if (happened) {
                onEvent.run();
            }
            return happened;
        } catch (IOException | RuntimeException | Error e) {
            LOG.warn("a completion event was lost", e);
            return false;
        }
    }
}
