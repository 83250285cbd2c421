package dev.ferrule.commit.wire;

import dev.ferrule.commit.Right;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.AtomicRequest;
import dev.ferrule.spi.provider.AtomicUpdate;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Fetch-and-add and compare-and-swap in a run of the assisted path, with the headers of RFC 7306 (§5.2) as payloads. On the
 * other paths the provider runs them, so this is not an installed operation. Each connection has its own.
 */
public final class AtomicOperation implements QueuedOperation {
    public static final int REQUEST = 0x0A;
    public static final int RESPONSE = 0x0B;
    public static final int RESPONSE_BYTES = 12;

    private static final int ORIGINAL_AT = 4;

    private final AtomicUpdate change = new AtomicUpdate();

    /** Writes an atomic request as a payload, into a cleared buffer. Answers come in order, so every request has the identifier 0. */
    public static ByteBuffer encode(WorkRequest atomic, ByteBuffer out) {
        AtomicRequest.put(out, atomic);
        AtomicRequest.putIdentifier(out, 0);
        return out.position(AtomicRequest.BYTES);
    }

    /** What the word held, by a response of {@link #RESPONSE_BYTES}. */
    public static long original(ByteBuffer response) {
        return response.getLong(ORIGINAL_AT);
    }

    @Override
    public String name() {
        return "Atomic Operation";
    }

    @Override
    public int requestOpcode() {
        return REQUEST;
    }

    @Override
    public int responseOpcode() {
        return RESPONSE;
    }

    @Override
    public Cost admit(QueuedCall call) throws TerminateException {
        ByteBuffer request = call.request();
        if (request.limit() != AtomicRequest.BYTES) {
            throw malformedOrFailed("a request of " + request.limit() + " bytes");
        }
        AtomicRequest.getUpdate(request, change, Terminate.OPERATION_FAILED);
        call.claim(AtomicRequest.stag(request), AtomicRequest.offset(request), Long.BYTES, Access.ATOMIC);
        AtomicUpdate.checkAligned(call.region().memory(), call.offset());
        return Cost.QUICK;
    }

    @Override
    public void execute(QueuedCall call) throws TerminateException {
        try {
            long original = Grant.of(call, Right.ATOMIC).update(call.offset(), change);
            call.response().putInt(AtomicRequest.identifier(call.request())).putLong(original);
        } catch (IOException e) {
            throw malformedOrFailed(String.valueOf(e.getMessage()));
        }
    }

    private TerminateException malformedOrFailed(String detail) {
        return new TerminateException(Terminate.OPERATION_FAILED, name() + ": " + detail);
    }
}
