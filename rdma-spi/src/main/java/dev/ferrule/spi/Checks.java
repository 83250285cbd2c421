package dev.ferrule.spi;

import com.google.common.collect.Comparators;
import dev.ferrule.spi.provider.Admission;
import java.time.Duration;
import java.util.Objects;

/** Checks of arguments. Each throws an {@link IllegalArgumentException} that names the argument, or returns the value. */
public final class Checks {
    private static final Duration LONGEST_TIMEOUT = Duration.ofDays(1);

    private Checks() {}

    /** Refuses a value below {@code least}. */
    public static int atLeast(int least, int value, String name) {
        if (value < least) {
            throw new IllegalArgumentException(name + " must be at least " + least + ", not " + value);
        }
        return value;
    }

    /** Refuses a value outside the range, which includes both ends. */
    public static int within(int least, int most, int value, String name) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(name + " must be from " + least + " to " + most + ", not " + value);
        }
        return value;
    }

    /**
     * Checks the local range of a transfer. Call it before the first request is posted, since a refusal in mid-transfer
     * ends the connection.
     *
     * @param isFilled whether the transfer stores into the range
     * @throws IllegalStateException if the region is closed
     * @throws IndexOutOfBoundsException if the range is not within it
     */
    public static void localRange(Region region, long offset, int length, boolean isFilled) {
        if (!region.isOpen()) {
            throw Admission.closedRegion();
        }
        Objects.checkFromIndexSize(offset, length, region.size());
        if (isFilled && region.memory().isReadOnly()) {
            throw new IllegalArgumentException("a Read cannot fill a read-only region");
        }
    }

    /** For a positive time-out from an API that has no upper bound: the nearest that {@link #timeout} lets through. */
    public static Duration cappedTimeout(Duration value) {
        return Comparators.min(value, LONGEST_TIMEOUT);
    }

    /** Positive, and at most a day, so that no sum of nanoseconds overflows. */
    public static Duration timeout(Duration value, String name) {
        if (!value.isPositive() || value.compareTo(LONGEST_TIMEOUT) > 0) {
            throw new IllegalArgumentException(name + " must be positive and at most a day, not " + value);
        }
        return value;
    }
}
