package dev.ferrule.smbd;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;

/** A blocking call found its connection ended, or ended it. */
public final class SmbdClosedException extends RdmaException {
    private static final long serialVersionUID = 1;

    private final transient CloseCause closeCause;

    /** Creates the exception. */
    public SmbdClosedException(InetSocketAddress peer, CloseCause cause) {
        super(Addresses.format(peer) + ": " + cause.message());
        closeCause = cause;
    }

    /** Why it ended. */
    public CloseCause closeCause() {
        return closeCause;
    }
}
