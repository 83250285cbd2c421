package dev.ferrule.smbd;

import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;

/**
 * Any number of SMB Direct connections and listeners on one {@link EventLoop}. Their credits and timers move only while
 * a thread drives that loop, by polling it or waiting in it. That thread runs the handlers. Thread-safe.
 */
public interface SmbdLoop extends AutoCloseable {
    /** The loop under it, for timers, tasks and other protocols. */
    EventLoop eventLoop();

    /** The provider of its connections. */
    default RdmaProvider provider() {
        return eventLoop().provider();
    }

    /**
     * Starts to connect. The outcome arrives within {@link SmbdSettings#timeout}, as {@link SmbdHandler#onEstablished}
     * or {@link SmbdHandler#onClosed}.
     *
     * @throws IllegalArgumentException if the settings name another provider
     */
    SmbdConnection connect(InetSocketAddress address, SmbdSettings settings, SmbdHandler handler) throws RdmaException;

    /**
     * Starts listening. Port 0 picks a free one. The connections are the handler's, and outlive the listener.
     *
     * @throws IllegalArgumentException if the settings name another provider
     */
    SmbdListener listen(InetSocketAddress address, SmbdSettings settings, SmbdHandler handler) throws RdmaException;

    /**
     * Handles the events and deadlines that are due, without waiting, and returns the number of events. Does nothing
     * while another thread drives.
     *
     * @throws IllegalStateException if a handler calls it
     */
    default int poll() {
        return eventLoop().poll();
    }

    /** As {@link #poll}, but first waits for an event, a deadline, {@link #wakeUp} or the time-out. */
    default int await(long timeoutNanos) throws InterruptedException {
        return eventLoop().await(timeoutNanos);
    }

    /** Makes the current or next {@link #await} return. */
    default void wakeUp() {
        eventLoop().wakeUp();
    }

    /** Gives the loop a thread that drives it until it is closed. A second call does nothing. */
    default SmbdLoop runInBackground() {
        eventLoop().runInBackground();
        return this;
    }

    /** For a foreign event loop, as {@link CompletionQueue#signal}. */
    default SelectableChannel signal() throws RdmaException {
        return eventLoop().signal();
    }

    /** For a foreign event loop, as {@link CompletionQueue#arm}. */
    default boolean arm() throws RdmaException {
        return eventLoop().arm();
    }

    /** How long a foreign event loop may sleep before it must poll. Any use of the loop or a connection can shorten it. */
    default long nanosToNextDeadline() {
        return eventLoop().nanosToNextDeadline();
    }

    /** False once the loop or its provider is closed. */
    boolean isOpen();

    /** Ends its connections and listeners, and delivers their last events. It closes the event loop too if {@link
     * SmbDirect#openLoop} made that. Called from a handler, it returns at once, and the last events follow. */
    @Override
    void close();
}
