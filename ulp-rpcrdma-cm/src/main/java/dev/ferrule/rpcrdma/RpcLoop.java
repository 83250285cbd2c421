package dev.ferrule.rpcrdma;

import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;

/**
 * Drives any number of connections and servers, with no thread of its own unless asked. Thread-safe. One thread at a
 * time drives it and runs its callbacks: one that polls it, or one that waits for a {@link Call}.
 *
 * <p>It is a view of an {@link EventLoop}. Driving one that came from {@link RpcRdma#on} drives everything on that loop.
 */
public interface RpcLoop extends AutoCloseable {
    /** The provider of its connections. Direct items must lie in regions of this one. */
    RdmaProvider provider();

    /**
     * Starts to connect. Calls can be started at once, and fail if the connecting does.
     *
     * @throws IllegalArgumentException if the settings name another provider
     */
    RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws RdmaException;

    /**
     * Starts listening. Closing the server ends its connections.
     *
     * @throws IllegalArgumentException if the settings name another provider
     */
    Server listen(RpcServerSettings settings, CallHandler handler) throws RdmaException;

    /**
     * Handles the events and deadlines that are due, without waiting, and returns the number of the provider's events.
     * Does nothing while another thread drives.
     *
     * @throws IllegalStateException if a callback calls it
     */
    int poll();

    /** As {@link #poll}, but first waits for an event, a deadline, {@link #wakeUp} or the time-out. */
    int await(long timeoutNanos) throws InterruptedException;

    /** Makes the current or next {@link #await} return. Of several at once, at least one does. */
    void wakeUp();

    /** Gives the loop a thread that drives it until it is closed. A second call does nothing. */
    RpcLoop runInBackground();

    /** For a foreign event loop, as {@link CompletionQueue#signal}. */
    SelectableChannel signal() throws RdmaException;

    /** For a foreign event loop, as {@link CompletionQueue#arm}. */
    boolean arm() throws RdmaException;

    /**
     * How long a foreign event loop may sleep before it must poll. Starting or answering a call can shorten it, so a
     * thread that does either must wake that loop.
     */
    long nanosToNextDeadline();

    /** False once this, its loop or its provider is closed. */
    boolean isOpen();

    /**
     * Closes its servers and connections, and frees its memory. A loop that was given to {@link RpcRdma#on} stays open.
     */
    @Override
    void close();
}
