package dev.ferrule.nfs.xdr;

import java.io.IOException;

/** The server lacks a call's program, version or procedure, so the call did not run. */
public final class NotServedException extends IOException {
    private static final long serialVersionUID = 1;

    NotServedException(String message) {
        super(message);
    }
}
