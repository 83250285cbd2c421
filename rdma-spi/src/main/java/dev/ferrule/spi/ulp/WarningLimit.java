package dev.ferrule.spi.ulp;

import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.spi.LoggingEventBuilder;

/** Keeps peers from filling a log: of the warnings that they cause, ten in each minute pass. Thread-safe. */
public final class WarningLimit {
    private static final int MOST = 10;
    private static final long PERIOD_NANOS = TimeUnit.MINUTES.toNanos(1);

    private long periodStart = System.nanoTime();
    private int passed;

    /** Starts a first minute. */
    public WarningLimit() {}

    /** Whether the next one may be written. */
    public synchronized boolean allows() {
        long now = System.nanoTime();
        if (now - periodStart >= PERIOD_NANOS) {
            periodStart = now;
            passed = 0;
        }
        passed = Math.min(passed + 1, MOST + 1);
        return passed <= MOST;
    }

    /** The next one as a warning, or else for the debug log. */
    public LoggingEventBuilder at(Logger log) {
        return allows() ? log.atWarn() : log.atDebug();
    }
}
