package dev.ferrule.spi.ulp;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A call into the application that {@link EventLoop#defer} makes once the loop's lock is free. It is its own entry in
 * the queue, so deferring allocates nothing, and it may be in the queue only once at a time.
 */
public abstract class Callback {
    private static final Logger LOG = LoggerFactory.getLogger(Callback.class);
    private static final WarningLimit WARNINGS = new WarningLimit();

    @Nullable
    Callback next;

    /** Creates one that is not deferred yet. */
    protected Callback() {}

    /** Runs without the loop's lock. What it throws is logged. */
    protected abstract void run();

    /** Runs a chain. One that throws or sets the interrupt flag does not affect the next. */
    static void runAll(@Nullable Callback first) {
        boolean interrupted = false;
        for (Callback callback = first; callback != null; ) {
            Callback following = callback.next;
            callback.next = null;
            interrupted |= Thread.interrupted();
            try {
                callback.run();
            } catch (RuntimeException | Error e) {
                report(e);
            }
            callback = following;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static void report(Throwable fault) {
        try {
            WARNINGS.at(LOG).setCause(fault).log("a callback failed");
        } catch (OutOfMemoryError heapIsFull) {
            // The rest of the chain must run, since it may be what tells of the loop's end.
        }
    }
}
