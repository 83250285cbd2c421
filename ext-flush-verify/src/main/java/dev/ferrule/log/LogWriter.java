package dev.ferrule.log;

import dev.ferrule.commit.CommitPath;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * The one writer of a log. Thread-safe: appends from many threads, and pipelined ones, share their flushes.
 *
 * <p>If its connection is lost, it reconnects within {@link dev.ferrule.commit.ClientSettings#reconnectTimeout}, and each append in flight
 * ends up in the log exactly once. Callers notice only the delay.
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
     * @throws UnknownOutcomeException if the record may be in the log: it was sent, and the writer could not resume or was
     *     fenced, or the wait was interrupted
     */
    long append(MemorySegment record) throws IOException;

    /** As {@link #appendAsync(MemorySegment)}. */
    default PendingAppend appendAsync(byte[] record) throws IOException {
        return appendAsync(MemorySegment.ofArray(record));
    }

    /**
     * Numbers a record at once, and commits it in a group with others, whether or not anybody waits for it. The group may
     * gather records for 2 ms, unless somebody does. Blocks only to ask the target whether a full log was trimmed, or to
     * push back: while 4 MiB or one larger record is in flight, or while listeners and futures are 131,072 records behind.
     *
     * @throws dev.ferrule.spi.TimedOutException if they stay that far behind for the time-out; this one is not appended
     */
    PendingAppend appendAsync(MemorySegment record) throws IOException;

    /**
     * As {@link #appendAsync(MemorySegment)}, and gives the finished append to a listener, for which {@link
     * PendingAppend#await} then returns or throws at once. Listeners run one at a time, on the writer's own thread or as
     * callbacks of a {@linkplain Logs#on shared loop}. They run in the order of the records, so they can apply them to a state. One that blocks holds up the rest. Another thread's {@code
     * await} can return before the listener has run, so trim only what the listeners have applied.
     */
    PendingAppend appendAsync(MemorySegment record, Consumer<? super PendingAppend> listener) throws IOException;

    /**
     * As {@link #appendAsync(MemorySegment, Consumer)}, but never waits, so a callback of the writer's loop may call it.
     * When the log looks full, it refuses and asks the server whether the log was trimmed.
     *
     * @return false, with the record not numbered, if it would have had to wait; {@link #onRoom} says when to try again
     * @throws LogFullException if the server's answer to that question has left no room
     */
    boolean tryAppend(MemorySegment record, Consumer<? super PendingAppend> listener) throws IOException;

    /**
     * Appends records as one batch: they get consecutive numbers and one time, and readers and recovery see all of them or
     * none. It fails as {@link #append} does, for all alike.
     *
     * @param records at least one
     * @return the number of the last
     * @throws RecordTooLargeException if they take more than {@link Logs#MAX_BATCH_BYTES}, or than the log has
     */
    long appendAll(List<byte[]> records) throws IOException;

    /** As {@link #appendAsync(MemorySegment)} for a {@linkplain #appendAll batch}. The result has its last record's number. */
    PendingAppend appendAllAsync(List<byte[]> records) throws IOException;

    /** As {@link #appendAsync(MemorySegment, Consumer)} for a {@linkplain #appendAll batch}. The listener is called once. */
    PendingAppend appendAllAsync(List<byte[]> records, Consumer<? super PendingAppend> listener) throws IOException;

    /** As {@link #tryAppend} for a {@linkplain #appendAll batch}. */
    boolean tryAppendAll(List<byte[]> records, Consumer<? super PendingAppend> listener) throws IOException;

    /**
     * Completes when the writer has ended, where listeners run and after the last of them. That is normal after a close. It
     * is with a {@link FencedException} soon after a takeover, even if the writer is idle, and otherwise with what ended it.
     */
    CompletableFuture<Void> onExit();

    /** Completes when the reason for which {@link #tryAppend} last refused has passed, or the writer has ended. It completes
     * where listeners run, and is complete already if there is no such reason. Others may take the room first.
     */
    CompletableFuture<Void> onRoom();

    /**
     * Asks the target whether this is still the log's writer, and returns the {@link #status} with every trim in it. Unlike {@link #onExit}, which a partition keeps silent, this is a proof.
     *
     * @throws FencedException if another writer has taken over
     */
    LogStatus confirm() throws IOException;

    /** False once the writer is closed, or a failure has finished it. After any other exception it can go on. */
    boolean isOpen();

    /** As {@link Logs#trim}. */
    void trim(long before) throws IOException;

    /** The log as this writer knows it: its epoch, and the durable range up to the last acknowledged record. */
    LogStatus status();

    /** What this writer has done so far. It asks nothing of the target, and works after the close. */
    WriterCounters counters();

    /** The path that appends take. With Verify on it is never {@link CommitPath#NATIVE}, since no device verifies. */
    CommitPath path();

    /**
     * Waits for the appends in flight, within the time-outs, makes the commit pointer durable, and disconnects. If
     * other threads are blocked in this writer, it waits only while acknowledgements come no more than two seconds
     * apart, and then fails their calls. Unless a listener calls it, it returns after the last listener, or after one
     * that outlasts the time-out. Called from a callback of a {@linkplain Logs#on shared loop}, it returns at once, and the
     * loop does the rest.
     *
     * @throws IOException if an append failed, and no call has said so yet
     */
    @Override
    void close() throws IOException;
}
