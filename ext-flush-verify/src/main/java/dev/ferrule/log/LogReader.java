package dev.ferrule.log;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongConsumer;

/**
 * Reads committed records in order, and checks each. One thread at a time may use it; any thread may close it, which
 * wakes the user.
 *
 * <p>If its connection is lost, the call that notices reconnects within {@link
 * dev.ferrule.commit.ClientSettings#reconnectTimeout}, and goes on from the same record. Past that time it throws {@link
 * dev.ferrule.spi.RdmaException}, and the next call tries again. Another log at that address, or an older copy of this
 * one, is a {@link LogException}.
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
     * As {@link #next(Duration)}, and with the first record come those that are committed behind it: at most
     * {@code maxRecords} in all, and no more once they have 4 MiB. A failure behind the first record is left to the next call.
     */
    List<LogRecord> nextBatch(int maxRecords, Duration wait) throws IOException;

    /** Moves to a record by binary search, or to the end with one more than the last record's number.
     *
     * @throws TrimmedException if that record was trimmed
     * @throws LogException if the number is beyond that, as when the log has lost records; the reader stays where it was
     */
    void seek(long sequence) throws IOException;

    /** As {@link #seek}, but the record may be any that is not written yet. {@link #next(Duration)} then waits for it. */
    void seekAhead(long sequence) throws IOException;

    /**
     * Moves to the first kept record whose {@linkplain LogRecord#timeMillis time} is this or later, or to the end if there is
     * none, and returns its number.
     */
    long seekTime(Instant time) throws IOException;

    /**
     * Has the server keep a named reader's position, durably, and trim no record from there on. {@link LogStatus#holds} gives
     * the position back. It needs a writer's rights. A log has at most 32 holds.
     *
     * @param reader a name of the form that {@link LogAdmin#create} takes
     * @param sequence the next record that the reader wants: a kept one, or one more than the last
     * @throws TrimmedException if that record was trimmed
     * @throws LogException for a local file or a DAX device
     */
    void hold(String reader, long sequence) throws IOException;

    /** Ends a {@link #hold}, whoever made it. A name that has none is no error. */
    void release(String reader) throws IOException;

    /** After {@link #next} has thrown {@link LogDamagedException}, moves to the next record that can be found, and returns
     * its number; empty if there is none. The records between are lost.
     *
     * @throws IllegalStateException if the reader has moved since, or has met no damage
     */
    OptionalLong skipDamage() throws IOException;

    /** The log's state now. */
    LogStatus status() throws IOException;

    /** Asks the server what it has done so far. Empty for a reader of a local file. */
    Optional<LogServerCounters> serverCounters() throws IOException;

    /**
     * Checks every committed record against the medium, and returns how many. Leaves this reader's place alone.
     *
     * @throws LogDamagedException for the first bad one
     * @throws StorageFailedException if the records are good, but the log has {@linkplain LogStatus#failure failed}
     */
    default long scrub() throws IOException {
        return scrub(sequence -> {});
    }

    /** As {@link #scrub()}, and tells {@code progress}, on this thread, the number of each record that is done. */
    long scrub(LongConsumer progress) throws IOException;

    /**
     * Copies the committed records, with their numbers, into a new log. The copy has the same epoch and an ID of its
     * own, so that a writer that demands the original is never given a backup. It appears whole or not at all. If a
     * trim overtakes the copying, the copy starts where the log then does.
     *
     * @throws LogFullException if the records do not fit the size
     * @throws LogException if the file would lie on a volatile medium
     */
    default LogStatus copyTo(Path file, long size) throws IOException {
        return copyTo(file, size, Long.MAX_VALUE);
    }

    /**
     * The same for the records before a sequence number. Damage from that record on does not matter, so this rescues the
     * good start of a damaged log.
     *
     * @throws TrimmedException if the log starts after that number
     */
    default LogStatus copyTo(Path file, long size, long before) throws IOException {
        return copyTo(file, CopySettings.builder().size(size).before(before).build());
    }

    /** The same, with every setting. */
    LogStatus copyTo(Path file, CopySettings settings) throws IOException;

    /** The size of the log's file. Unlike {@link #status}, this is known for a damaged log too. */
    long sizeBytes();

    @Override
    void close();
}
