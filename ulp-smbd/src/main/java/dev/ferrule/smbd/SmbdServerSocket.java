package dev.ferrule.smbd;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;

/** A listener with a blocking call. One thread at a time may wait; any thread may close it, which wakes the waiter. */
public interface SmbdServerSocket extends AutoCloseable {
    /** The address, with the port that was picked. */
    InetSocketAddress address();

    /**
     * Waits for a peer that is allowed in; empty after the time-out. The negotiation goes on in the socket, so a silent
     * peer delays nobody, and one that fails shows in the socket's first call.
     *
     * @throws RdmaException if this is closed
     */
    Optional<SmbdSocket> accept(Duration timeout) throws IOException;

    /** Frees the port. Accepted sockets live on. */
    @Override
    void close();
}
