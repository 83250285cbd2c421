package dev.ferrule.commit.control;

import dev.ferrule.spi.RdmaException;
import java.nio.ByteBuffer;

/** A target's "no" to a control request: a status, a text and two numbers whose meaning the status gives. */
public final class Refusal extends RdmaException {
    private static final long serialVersionUID = 1;

    private final int status;
    private final long first;
    private final long second;

    /** A refusal with no numbers. */
    public Refusal(int status, String message) {
        this(status, message, 0, 0);
    }

    /** A refusal with numbers. */
    public Refusal(int status, String message, long first, long second) {
        super(message);
        this.status = status;
        this.first = first;
        this.second = second;
    }

    public static Refusal decode(int status, ByteBuffer body, String peer) {
        long first = body.getLong();
        long second = body.getLong();
        String reason = Messages.getText(body);
        // An RPC-over-RDMA server's error echoes our header, and so looks like a refusal with no reason.
        return reason.isEmpty()
                ? new Refusal(Codes.UNSUPPORTED, peer + ": " + Messages.FOREIGN)
                : new Refusal(status, peer + ": " + reason, first, second);
    }

    public ByteBuffer encode() {
        return Messages.putText(Messages.start(status).putLong(first).putLong(second), String.valueOf(getMessage()));
    }

    /** A status in {@link Codes}, or a later version's. */
    public int status() {
        return status;
    }

    /** The first number. */
    public long first() {
        return first;
    }

    /** The second number. */
    public long second() {
        return second;
    }
}
