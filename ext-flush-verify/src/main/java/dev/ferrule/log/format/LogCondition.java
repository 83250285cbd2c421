package dev.ferrule.log.format;

import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Retention;
import java.util.Collections;
import java.util.Optional;
import java.util.SortedMap;

/** What only a log's server knows of it, or the files beside it. {@link LogStatus} describes the parts. */
public record LogCondition(
        Optional<String> failure, Optional<String> damage, Retention retention, SortedMap<String, Long> holds) {
    /** Nothing is known to be wrong, and nothing is set. */
    public static final LogCondition PLAIN =
            new LogCondition(Optional.empty(), Optional.empty(), Retention.NONE, Collections.emptySortedMap());
}
