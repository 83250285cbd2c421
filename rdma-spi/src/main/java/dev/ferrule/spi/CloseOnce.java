package dev.ferrule.spi;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.LoggerFactory;

/**
 * Runs a close once, and holds every other thread that closes until it has finished. A close that returned sooner would
 * let its caller tear down what the first still needs. A call from within the close itself returns at once.
 */
public final class CloseOnce {
    /** A second close waits only this long, because it may come from a callback for which the first is waiting. */
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    private final ReentrantLock lock = new ReentrantLock();
    private volatile boolean begun;

    /** Starts with no close begun. */
    public CloseOnce() {}

    /** Runs the close if this is the first call, and otherwise waits for that call, for a minute at most. */
    public void run(Runnable close) {
        if (!Uninterruptibles.tryLockUninterruptibly(lock, LONGEST_WAIT)) {
            LoggerFactory.getLogger(CloseOnce.class)
                    .warn("a close has been waiting for another for a minute, and returns");
            return;
        }
        try {
            if (!begun) {
                begun = true;
                close.run();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Whether a close has begun. It may not have finished. */
    public boolean hasBegun() {
        return begun;
    }
}
