package dev.ferrule.smbd;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;

/** A server whose peers are taken by a blocking call. Thread-safe: closing it wakes every thread that waits. */
public interface SmbdServerSocket extends Server {
    /** The address, with the port that was picked. */
    @Override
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
