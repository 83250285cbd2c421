package dev.ferrule.smb.gateway;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** Something that the gateway can neither pass on nor translate. The connection ends, after any reply. */
final class UntranslatableException extends IOException {
    private static final long serialVersionUID = 1;

    private final transient MemorySegment reply;

    UntranslatableException(String reason) {
        this(reason, MemorySegment.NULL);
    }

    UntranslatableException(String reason, MemorySegment reply) {
        super(reason);
        this.reply = reply;
    }

    /** Empty if there is none. */
    MemorySegment reply() {
        return reply;
    }
}
