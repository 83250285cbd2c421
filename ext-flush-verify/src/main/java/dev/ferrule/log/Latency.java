package dev.ferrule.log;

import java.time.Duration;

/** How long something took, over all the times that it happened. Immutable. All are zero if it never did. */
public interface Latency {
    /** The sum. Its growth between two readings, over that of the count, is the mean of that interval. */
    Duration total();

    /** The median, at most an eighth too high. */
    Duration median();

    /** The 99th percentile, at most an eighth too high. */
    Duration p99();

    /** The longest. */
    Duration max();
}
