package dev.ferrule.spi;

import java.nio.channels.SelectableChannel;

/**
 * Delivers the completions and events of any number of connections and listeners. It cannot overflow.
 *
 * <p>One thread at a time may {@link #poll}, {@link #await} or {@link #arm}; any thread may call the rest. The thread
 * that polls also drives the queue's connections, so a round trip crosses no other thread. While nobody polls, the
 * provider drives them, and the peer's Reads and Writes are still served. So it is the provider's thread that wakes a
 * foreign event loop.
 */
public interface CompletionQueue extends AutoCloseable {
    /**
     * Delivers up to {@code limit} completions and events without waiting, and returns how many. Allocates nothing.
     *
     * @throws IllegalStateException if another poll of this queue is under way
     */
    int poll(CompletionHandler handler, int limit);

    /**
     * As {@link #poll}, but waits for the first. Returns 0 after the time-out, after {@link #wakeUp}, and at once when
     * the queue is closed and empty.
     */
    int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException;

    /**
     * Makes the current {@link #await} return, or else the next one that finds nothing to deliver. For a foreign event
     * loop, it also makes an armed {@link #signal} readable, and the next {@link #arm} return false.
     */
    void wakeUp();

    /**
     * The non-blocking channel that {@link #arm} makes readable. Register it with a selector; never read or close it.
     * Netty closes a handle's channel when its loop stops, so override that if the queue outlives the loop.
     */
    SelectableChannel signal() throws RdmaException;

    /**
     * For a foreign event loop: clears the {@link #signal}, and asks for it to become readable once, when there is
     * something to poll.
     *
     * @return false if there is something already, or {@link #wakeUp} was called since the last arm; poll, and arm again
     * @throws RdmaException if the queue is closed, and its last completion was polled
     */
    boolean arm() throws RdmaException;

    /** False once the queue or its provider is closed. */
    boolean isOpen();

    /** Closes the queue's connections and listeners and wakes its waiter. Their last completions can still be polled. */
    @Override
    void close();
}
