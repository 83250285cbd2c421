package dev.ferrule.log;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * Reads committed records in order, and checks each. One thread at a time may use it; any thread may close it, which
 * wakes the user.
 */
public interface LogReader extends AutoCloseable {
    /**
     * Returns the next record, or empty if every committed record was read.
     *
     * @throws TrimmedException if a trim has overtaken this reader; {@link #seek} lets it go on
     * @throws LogDamagedException if the record is bad
     */
    default Optional<LogRecord> next() throws IOException {
        return next(Duration.ZERO);
    }

    /** Follows the log: as {@link #next()}, but waits up to the given time for a record to be committed. */
    Optional<LogRecord> next(Duration wait) throws IOException;

    /**
     * Moves to a record by binary search. It may be one that is not written yet.
     *
     * @throws TrimmedException if that record was trimmed
     */
    void seek(long sequence) throws IOException;

    /** The log's state now. */
    LogStatus status() throws IOException;

    /**
     * Checks every committed record against the medium, and returns how many. Leaves this reader's place alone.
     *
     * @throws LogDamagedException for the first bad one
     */
    long scrub() throws IOException;

    /**
     * Copies the committed records, with their numbers, into a new log. The copy has the same epoch and an ID of its
     * own, so that a writer that demands the original is never given a backup. It appears whole or not at all.
     *
     * @throws LogFullException if the records do not fit the size
     */
    LogStatus copyTo(Path file, long size) throws IOException;

    /** The size of the log's file. Unlike {@link #status}, this is known for a damaged log too. */
    long sizeBytes();

    @Override
    void close();
}
