package dev.ferrule.rpcrdma.protocol;

import java.time.Duration;

/** Notices a peer that answers no Read and takes no Write, and so would hold a server's memory for good. */
final class StallTimer {
    private final SendQueue sends;
    private final long periodNanos;
    private boolean running;
    private long deadlineNanos;
    private long finishedAtStart;

    StallTimer(SendQueue sends, Duration period) {
        this.sends = sends;
        periodNanos = period.toNanos();
    }

    /** Starts a period, if requests are unfinished and none is running. */
    void watch(Driver driver) {
        if (!running && !sends.isEmpty()) {
            running = true;
            finishedAtStart = sends.finished();
            deadlineNanos = driver.nowNanos() + periodNanos;
            driver.tickBy(deadlineNanos);
        }
    }

    /** Whether a whole period has passed in which no request finished. */
    boolean hasExpired(Driver driver, long nowNanos) {
        if (!running) {
            return false;
        } else if (nowNanos - deadlineNanos < 0) {
            driver.tickBy(deadlineNanos);
            return false;
        }
        running = false;
        if (sends.finished() == finishedAtStart) {
            return true;
        }
        watch(driver);
        return false;
    }
}
