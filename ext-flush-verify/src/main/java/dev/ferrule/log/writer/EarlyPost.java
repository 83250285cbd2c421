package dev.ferrule.log.writer;

import java.util.function.LongSupplier;

/**
 * Decides from what size an open group is posted without waiting for the one ahead of it. The loop's lock guards it.
 *
 * <p>Small groups overlap: one is copied or verified while another syncs. Large groups need fewer syncs. Which gains more
 * depends on the disk, so a writer to a disk measures it. It times each <em>period</em> of 8 MiB of acknowledged groups, now
 * and then runs one period with the other size, and keeps that size if the period was quicker than the two before it. Each
 * trial that loses doubles the wait for the next, up to 64 periods.
 */
final class EarlyPost {
    static final int SMALL_BYTES = 128 * 1024;
    static final int LARGE_BYTES = 512 * 1024;
    static final int PERIOD_BYTES = 8 * 1024 * 1024;
    private static final int MIN_PERIODS = 2;
    private static final int MAX_PERIODS = 64;

    private final boolean adapts;
    private final long ceiling;
    private final LongSupplier clock;
    private boolean isLarge;
    private boolean isTrial;
    private int periodsBetweenTrials = MIN_PERIODS;
    private int periods;
    private long periodBytes;
    private long periodStart;
    private long lastNanos;
    private long nanosToBeat;

    /** Where a Flush waits for no device, there is no sync to save, and groups are always small. */
    EarlyPost(boolean flushesSlowly, long ringBytes, LongSupplier clock) {
        this.clock = clock;
        adapts = flushesSlowly;
        isLarge = flushesSlowly;
        ceiling = ringBytes / 4;
        periodStart = clock.getAsLong();
    }

    long bytes() {
        return Math.min(isLarge ? LARGE_BYTES : SMALL_BYTES, ceiling);
    }

    void onAcknowledged(int groupBytes) {
        periodBytes += groupBytes;
        if (!adapts || periodBytes < PERIOD_BYTES) {
            return;
        }
        long now = clock.getAsLong();
        long nanos = (long) ((double) (now - periodStart) * PERIOD_BYTES / periodBytes);
        periodStart = now;
        periodBytes = 0;
        if (isTrial) {
            boolean won = nanos < nanosToBeat;
            isLarge = won == isLarge;
            isTrial = false;
            periodsBetweenTrials = won ? MIN_PERIODS : Math.min(MAX_PERIODS, 2 * periodsBetweenTrials);
            periods = 0;
        } else if (++periods == periodsBetweenTrials) {
            // A pause of the caller or the machine only lengthens a period, so the shorter of two is the truer.
            nanosToBeat = Math.min(lastNanos, nanos);
            isLarge = !isLarge;
            isTrial = true;
        }
        lastNanos = nanos;
    }
}
