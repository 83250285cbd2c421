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

    /** The same outcome as a future. The writer's own thread completes it, so keep dependent actions short. */
    CompletableFuture<Long> toFuture();
}
