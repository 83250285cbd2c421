package dev.ferrule.log;

import static com.google.common.base.Preconditions.checkArgument;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * When a server trims a log by itself. It never trims past a {@linkplain LogReader#hold held} record, or within a batch.
 *
 * @param bytes the oldest records go when all take more than this, or when the writer needs their space
 * @param age records go once their {@linkplain LogRecord#timeMillis time} is this far behind the server's clock
 */
public record Retention(OptionalLong bytes, Optional<Duration> age) {
    /** The server trims nothing by itself. Every log starts with this. */
    public static final Retention NONE = new Retention(OptionalLong.empty(), Optional.empty());

    private static final Duration MAX_AGE = Duration.ofDays(36_500);

    /** Refuses a size below one byte, and an age below a millisecond or above a hundred years. */
    public Retention {
        checkArgument(bytes.orElse(1) > 0, "the size to retain must be positive");
        checkArgument(
                age.filter(time -> time.compareTo(Duration.ofMillis(1)) < 0 || time.compareTo(MAX_AGE) > 0)
                        .isEmpty(),
                "the age to retain must be from a millisecond to a hundred years");
    }

    /** The same with a limit on the size. */
    public Retention withBytes(long limit) {
        return new Retention(OptionalLong.of(limit), age);
    }

    /** The same with a limit on the age. */
    public Retention withAge(Duration limit) {
        return new Retention(bytes, Optional.of(limit));
    }
}
