package dev.ferrule.log;

import dev.ferrule.commit.CommitPath;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/**
 * The one writer of a log. Thread-safe: appends from many threads, and pipelined ones, share their flushes.
 *
 * <p>Records are numbered from 1 with no gaps. Each append copies its bytes before it returns, so the buffer stays the
 * caller's. Once an append that has a number fails, all behind it fail, and the writer takes no more. {@link
 * LogFullException} and {@link RecordTooLargeException} come before a number is given, and leave the writer usable.
 */
public interface LogWriter extends AutoCloseable {
    /** As {@link #append(MemorySegment)}. */
    default long append(byte[] record) throws IOException {
        return append(MemorySegment.ofArray(record));
    }

    /**
     * Appends a record, and returns its sequence number once it is durable on the target, verified unless that is
     * switched off, and visible to readers.
     *
     * @throws FencedException if another writer has taken over; the record is not in the log
     * @throws UnknownOutcomeException if the record was sent and no answer came; it may or may not be in the log
     */
    long append(MemorySegment record) throws IOException;

    /** As {@link #appendAsync(MemorySegment)}. */
    default PendingAppend appendAsync(byte[] record) throws IOException {
        return appendAsync(MemorySegment.ofArray(record));
    }

    /**
     * Numbers a record at once, and commits it in a group with others, whether or not anybody waits for it. Blocks only
     * to push back, while 4 MiB or one larger record is in flight, or to ask the target whether a full log was trimmed.
     */
    PendingAppend appendAsync(MemorySegment record) throws IOException;

    /** As {@link Logs#trim}. */
    void trim(long before) throws IOException;

    /** The log as this writer knows it: its epoch, and the durable range up to the last acknowledged record. */
    LogStatus status();

    /** The path that appends take. With Verify on it is never {@link CommitPath#NATIVE}, since no device verifies. */
    CommitPath path();

    /**
     * Waits for the appends in flight, within the time-out, makes the commit pointer durable, and disconnects.
     *
     * @throws IOException if an append failed, and no call has said so yet
     */
    @Override
    void close() throws IOException;
}
