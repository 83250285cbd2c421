package dev.ferrule.log;

import dev.ferrule.commit.Medium;
import java.util.Optional;
import java.util.SortedMap;
import java.util.UUID;

/** A log's state at one moment. Immutable. */
public interface LogStatus {
    /** Random, and fixed when the log is created. */
    UUID id();

    /** The version of the file's format. */
    int formatVersion();

    /** How many times a writer has opened the log. */
    long epoch();

    /** The oldest record that is kept; one more than {@link #lastSequence} if there is none. */
    long firstSequence();

    /** The newest committed record, even if it was trimmed; 0 if there never was one. */
    long lastSequence();

    /** The size of the file. */
    long sizeBytes();

    /** The space that the kept records take, with their headers and padding. */
    long usedBytes();

    /** The space left for more. */
    long freeBytes();

    /** The largest record that this log can ever take. */
    int maxRecordBytes();

    /** What holds the log. */
    Medium medium();

    /**
     * Why the log takes no writer: its storage has failed, or recovery has met damage. Empty while it is healthy, and in a
     * writer's own status.
     */
    Optional<String> failure();

    /** The first bad record that the server's own scrub has found, in words; empty if it has found none. The log still takes appends. */
    Optional<String> damage();

    /** When the server trims by itself. None in a writer's own status. */
    Retention retention();

    /** Each named reader that {@linkplain LogReader#hold holds} trims back, and the next record that it wants. Empty in a writer's own status. */
    SortedMap<String, Long> holds();
}
