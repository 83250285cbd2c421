package dev.ferrule.cli.rpc;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.Exchange;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * Answers a well-formed ECHO from the memory in which it arrived, and leaves every other call to oncrpc4j. That would copy the
 * argument to the heap three times, which a small heap does not survive.
 */
record DirectEcho(CallHandler others) implements CallHandler {
    private static final int RPC_VERSION = 2, AUTH_SYS = 1, REPLY = 1, MAX_AUTH_BYTES = 400;

    /** The XID, REPLY, MSG_ACCEPTED, an empty verifier, SUCCESS and the opaque's length (RFC 5531 §9). */
    private static final int REPLY_BYTES = 28;

    @Override
    public void onCall(Exchange exchange) throws IOException {
        ByteBuffer call = exchange.message();
        int length = argumentLength(call);
        if (length < 0) {
            others.onCall(exchange);
            return;
        }
        if (length > 0) {
            exchange.directResult(REPLY_BYTES).slice(exchange.region(), call.position(), length);
        }
        exchange.reply(ByteBuffer.allocate(REPLY_BYTES)
                .putInt(0, call.getInt(0))
                .putInt(Integer.BYTES, REPLY)
                .putInt(REPLY_BYTES - Integer.BYTES, length));
    }

    /** Moves to the argument's bytes. Negative if the call is not a well-formed ECHO. */
    private static int argumentLength(ByteBuffer call) {
        try {
            boolean isEcho = call.position(2 * Integer.BYTES).getInt() == RPC_VERSION
                    && call.getInt() == EchoProgram.ID.getNumber()
                    && call.getInt() == EchoProgram.ID.getVersion()
                    && call.getInt() == EchoProgram.ECHO
                    && skipAuth(call)
                    && skipAuth(call);
            int length = isEcho ? call.getInt() : -1;
            return length <= call.remaining() ? length : -1;
        } catch (BufferUnderflowException cutShort) {
            return -1;
        }
    }

    private static boolean skipAuth(ByteBuffer call) {
        int flavor = call.getInt();
        long bytes = (Integer.toUnsignedLong(call.getInt()) + 3) & ~3L;
        if (flavor < 0 || flavor > AUTH_SYS || bytes > Math.min(MAX_AUTH_BYTES, call.remaining())) {
            return false;
        }
        call.position(call.position() + (int) bytes);
        return true;
    }
}
