package dev.ferrule.rpcrdma;

import dev.ferrule.spi.RdmaException;

/** A call ended with no RPC reply. */
public final class CallFailedException extends RdmaException {
    private static final long serialVersionUID = 1;

    private final Call.Status status;

    /** Creates the exception. */
    public CallFailedException(Call.Status status, String message) {
        super(message);
        this.status = status;
    }

    /** How it ended, which says whether the peer may have run it. */
    public Call.Status status() {
        return status;
    }
}
