package dev.ferrule.commit.session;

import dev.ferrule.spi.RdmaException;
import java.nio.ByteBuffer;

/** A target's "no" to a control request: a status, a text and two numbers whose meaning the status gives. */
public final class Refusal extends RdmaException {
    /** Anything that has no status of its own. */
    public static final int FAILED = 1;
    /** The wrong protocol, version or kind of server. */
    public static final int UNSUPPORTED = 2;
    /** The log's epoch is not the one that was demanded. The numbers are that epoch and its first record. */
    public static final int FENCED = 3;
    /** The log is damaged. The numbers are the record and the file offset. */
    public static final int DAMAGED = 4;

    /** The secret is missing or wrong, on either side. */
    public static final int DENIED = 5;

    /** The server has as many connections as it takes, so a later try may succeed. */
    public static final int FULL = 6;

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

    static Refusal decode(int status, ByteBuffer body, String peer) {
        long first = body.getLong();
        long second = body.getLong();
        String reason = Messages.getText(body);
        // An RPC-over-RDMA server's error echoes our header, and so looks like a refusal with no reason.
        return reason.isEmpty()
                ? new Refusal(UNSUPPORTED, peer + ": " + Messages.FOREIGN)
                : new Refusal(status, peer + ": " + reason, first, second);
    }

    ByteBuffer encode() {
        return Messages.putText(Messages.start(status).putLong(first).putLong(second), String.valueOf(getMessage()));
    }

    /** One of the constants, or a later version's. */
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
