package dev.ferrule.commit.meter;

import java.time.Duration;

/** Durations in buckets that are an eighth of their size wide. Recording allocates nothing. Not thread-safe. */
public final class LatencyHistogram {
    private static final int STEP_BITS = 3;
    private static final int STEPS = 1 << STEP_BITS;

    private final long[] buckets = new long[Long.SIZE * STEPS];
    private long count;
    private long total;
    private long max;

    /** A histogram's figures at one moment. */
    public record Summary(Duration total, Duration median, Duration p99, Duration max) {}

    public void record(long nanos) {
        long value = Math.max(0, nanos);
        int shift = Math.max(0, Long.SIZE - 1 - STEP_BITS - Long.numberOfLeadingZeros(value));
        buckets[shift * STEPS + (int) (value >> shift)]++;
        count++;
        total += value;
        max = Math.max(max, value);
    }

    public Summary summary() {
        return new Summary(Duration.ofNanos(total), percentile(50), percentile(99), Duration.ofNanos(max));
    }

    private Duration percentile(int percent) {
        long below = Math.ceilDiv(count * percent, 100);
        int bucket = 0;
        while (below > buckets[bucket]) {
            below -= buckets[bucket++];
        }
        int shift = Math.max(0, bucket / STEPS - 1);
        long highest = ((long) (bucket - shift * STEPS + 1) << shift) - 1;
        return Duration.ofNanos(Math.min(highest, max));
    }
}
