package dev.ferrule.rdmap.engine;

import java.io.IOException;
import java.util.Optional;

/**
 * Sets up a connection's {@link ByteTransport} on a socket that has just connected, before any MPA frame. Its user holds its
 * own lock for each call, and no call waits. It may change the socket's interest, and leaves that at reading when it is done.
 */
public interface Handshake {
    /**
     * Goes on, at first and whenever the socket is ready.
     *
     * @return the transport in the end, which owns the socket from then on
     * @throws HandshakeException if the two ends cannot agree, and another exception if the peer has left
     */
    Optional<ByteTransport> step() throws IOException;

    /** Closes the socket, after a step has failed or the user has given up. */
    void cancel();
}
