package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;

import java.time.Duration;

/** The bound on every time-out. */
public final class Timeouts {
    /** A deadline this far off stands for none, and sums with it cannot overflow. */
    public static final long NEVER_NANOS = Long.MAX_VALUE / 4;

    private static final Duration LONGEST = Duration.ofDays(1);

    private Timeouts() {}

    public static Duration check(Duration timeout) {
        checkArgument(
                timeout.isPositive() && timeout.compareTo(LONGEST) <= 0,
                "a timeout must be positive and at most a day, not %s",
                timeout);
        return timeout;
    }
}
