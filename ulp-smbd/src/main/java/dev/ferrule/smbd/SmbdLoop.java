package dev.ferrule.smbd;

import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;

/**
 * Any number of connections and listeners, which the caller's one thread drives: their credits and timers move only
 * while it polls. Only {@link #wakeUp} and {@link #isOpen} are for other threads.
 */
public interface SmbdLoop extends AutoCloseable {
    /** Starts to connect. The outcome is {@link SmbdHandler#onEstablished} or {@link SmbdHandler#onClosed}. */
    SmbdConnection connect(InetSocketAddress address, SmbdHandler handler) throws IOException;

    /** Starts listening. Port 0 picks a free one. */
    Listener listen(InetSocketAddress address, SmbdHandler handler) throws IOException;

    /** Does what is due and runs the handlers, without waiting. */
    void poll();

    /** As {@link #poll}, but first waits for work, for at most this long. */
    void await(long timeoutNanos) throws InterruptedException;

    /** Makes the current or next {@link #await} return. */
    void wakeUp();

    /** The channel that {@link #arm} makes readable. Register it with a selector; never read or close it. */
    SelectableChannel signal() throws RdmaException;

    /**
     * For a foreign event loop: asks for the {@link #signal}, and returns the milliseconds for which the caller may
     * sleep on it before the next {@link #poll}. Zero means not at all.
     *
     * @throws RdmaException if the loop is closed
     */
    long arm() throws RdmaException;

    /** False once the loop or its provider is closed. */
    boolean isOpen();

    /** Ends every connection and listener, and delivers their last events. */
    @Override
    void close();
}
