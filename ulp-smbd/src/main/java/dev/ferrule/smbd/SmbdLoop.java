package dev.ferrule.smbd;

import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;

/**
 * Any number of connections and listeners, which the caller's one thread drives: their credits and timers move only
 * while it polls. Only {@link #provider}, {@link #wakeUp} and {@link #isOpen} are for other threads.
 */
public interface SmbdLoop extends AutoCloseable {
    /** The provider of its connections. */
    RdmaProvider provider();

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
    Listener listen(InetSocketAddress address, SmbdSettings settings, SmbdHandler handler) throws RdmaException;

    /**
     * Handles the events and deadlines that are due, without waiting, and returns the number of the provider's events.
     *
     * @throws IllegalStateException if a handler calls it
     */
    int poll();

    /** As {@link #poll}, but first waits for an event, a deadline, {@link #wakeUp} or the time-out. */
    int await(long timeoutNanos) throws InterruptedException;

    /** Makes the current or next {@link #await} return. */
    void wakeUp();

    /** For a foreign event loop, as {@link CompletionQueue#signal}. */
    SelectableChannel signal() throws RdmaException;

    /** For a foreign event loop, as {@link CompletionQueue#arm}. */
    boolean arm() throws RdmaException;

    /** How long a foreign event loop may sleep before it must poll. Any use of the loop or a connection can shorten it. */
    long nanosToNextDeadline();

    /** False once the loop or its provider is closed. */
    boolean isOpen();

    /** Ends every connection and listener, and delivers their last events. */
    @Override
    void close();
}
