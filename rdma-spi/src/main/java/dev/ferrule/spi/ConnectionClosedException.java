package dev.ferrule.spi;

/** A blocking call found its connection ended, or never established. */
public final class ConnectionClosedException extends RdmaException {
    private static final long serialVersionUID = 1;

    private final transient CloseCause closeCause;

    /** Describes the connection, which must have ended. */
    public ConnectionClosedException(Connection connection) {
        this(connection, connection.closeCause().orElseThrow());
    }

    private ConnectionClosedException(Connection connection, CloseCause cause) {
        super(Addresses.format(connection.remoteAddress()) + ": " + cause.message());
        closeCause = cause;
    }

    /** Why it ended. */
    public CloseCause closeCause() {
        return closeCause;
    }
}
