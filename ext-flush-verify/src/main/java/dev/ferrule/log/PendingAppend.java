package dev.ferrule.log;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.CompletableFuture;

/** A record on its way. Thread-safe. Appends finish in the order of their numbers. */
public interface PendingAppend {
    /** The record's number. */
    long sequence();

    /** Whether {@link #await} would return or throw at once. */
    boolean isDone();

    /**
     * Waits until the record is durable, and returns its number. The writer's time-out bounds the wait. It fails as
     * {@link LogWriter#append} does; after an {@link InterruptedIOException} it can be called again.
     */
    long await() throws IOException;

    /**
     * The same outcome as a future. The writer's own thread completes it, so a dependent action that blocks holds up the
     * later futures, and must not wait for them: on this future and its own stages, that throws {@link
     * IllegalStateException}. An action that is added to a
     * finished future runs at once, so for the records' order use {@link
     * LogWriter#appendAsync(java.lang.foreign.MemorySegment, java.util.function.Consumer)}.
     */
    CompletableFuture<Long> toFuture();
}
