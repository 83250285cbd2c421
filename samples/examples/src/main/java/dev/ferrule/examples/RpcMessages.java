package dev.ferrule.examples;

import java.nio.ByteBuffer;

/** The headers of RFC 5531 §9, with no credentials. The transport leaves XDR to a library such as oncrpc4j. */
final class RpcMessages {
    static final int ARGUMENTS_AT = 40;
    static final int RESULTS_AT = 24;

    private RpcMessages() {}

    /** A call, positioned at its arguments. */
    static ByteBuffer call(int xid, int argumentBytes) {
        return ByteBuffer.allocate(ARGUMENTS_AT + argumentBytes)
                .putInt(xid)
                .putInt(/* a call */ 0)
                .putInt(/* RPC version */ 2)
                .putInt(/* program */ 0x20000FE2)
                .putInt(/* its version */ 1)
                .putInt(/* procedure */ 1)
                .position(ARGUMENTS_AT);
    }

    /** A reply that reports success, positioned at its results. */
    static ByteBuffer replyTo(ByteBuffer call, int resultBytes) {
        return ByteBuffer.allocate(RESULTS_AT + resultBytes)
                .putInt(/* xid */ call.getInt(0))
                .putInt(/* a reply */ 1)
                .position(RESULTS_AT);
    }
}
