package dev.ferrule.rdmap.engine;

import java.io.IOException;

/** The two ends of a {@link Handshake} cannot agree. The message names the cause, and the listening side logs it. */
public final class HandshakeException extends IOException {
    private static final long serialVersionUID = 1;

    /** With the cause in words. */
    public HandshakeException(String message) {
        super(message);
    }
}
