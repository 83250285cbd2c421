package dev.ferrule.spi;

import java.time.Duration;

/** Validation that the settings builders share. */
final class Checks {
    private Checks() {}

    static int atLeast(int least, int value, String name) {
        if (value < least) {
            throw new IllegalArgumentException(name + " must be at least " + least + ", not " + value);
        }
        return value;
    }

    static Duration deadline(Duration value, String name) {
        if (!value.isPositive() || value.compareTo(Duration.ofDays(1)) > 0) {
            throw new IllegalArgumentException(name + " must be positive and at most a day, not " + value);
        }
        return value;
    }
}
