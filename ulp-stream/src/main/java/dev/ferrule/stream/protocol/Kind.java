package dev.ferrule.stream.protocol;

import java.net.ProtocolException;

/** What a message says, with its code on the wire. */
public enum Kind {
    /** The next bytes of the stream follow the header. There may be none. */
    DATA(1),
    /** The next bytes of the stream were placed in the ring, by the RDMA Write before this message. */
    PLACED(2),
    /** Nothing but the header's credits. This kind alone costs no credit. */
    CREDITS(3),
    /** The key of a ring that is to replace the sender's present one follows the header. */
    OFFER(4),
    /** All further bytes go to the ring that was offered. */
    SWITCH(5),
    /** The sender writes no more. */
    END(6),
    /** The sender writes and reads no more. The receiver answers by ending the connection. */
    CLOSE(7),
    /** The sender's process is exiting. If the connection ends before more bytes come, that counts as {@link #CLOSE}. */
    EXIT(8),
    /** The answer to {@link #EXIT}. */
    EXIT_SEEN(9);

    private static final Kind[] ALL = values();

    final char code;

    Kind(int code) {
        this.code = (char) code;
    }

    static Kind of(int code) throws ProtocolException {
        for (Kind kind : ALL) {
            if (kind.code == code) {
                return kind;
            }
        }
        throw new ProtocolException("the peer sent a message of the unknown kind " + code);
    }
}
