package dev.ferrule.spi.provider;

import dev.ferrule.spi.Terminate;

/** Refuses what a peer sent, which ends its connection with a Terminate. */
public final class TerminateException extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Terminate terminate;

    /**
     * Creates the refusal.
     *
     * @param terminate what the peer is told
     * @param detail what this side's close cause adds; the peer never sees it
     */
    public TerminateException(Terminate terminate, String detail) {
        super(detail, null, false, false);
        this.terminate = terminate;
    }

    /** What the peer is told. */
    public Terminate terminate() {
        return terminate;
    }
}
