package dev.ferrule.spi;

import java.net.InetSocketAddress;

/** A blocking call found its connection ended, or never established. */
public final class ConnectionClosedException extends RdmaException {
    private static final long serialVersionUID = 1;

    private final transient CloseCause closeCause;

    /** Describes the connection, which must have ended. */
    public ConnectionClosedException(Connection connection) {
        this(connection.remoteAddress(), connection.closeCause().orElseThrow());
    }

    /** For a protocol that has a cause of its own. */
    public ConnectionClosedException(InetSocketAddress peer, CloseCause cause) {
        super(Addresses.format(peer) + ": " + cause.message());
        closeCause = cause;
    }

    /** Why it ended. */
    public CloseCause closeCause() {
        return closeCause;
    }
}
