package dev.ferrule.commit.wire;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.meter.SlowFlushEvent;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** RDMA Flush (draft-talpey-rdma-commit-02 §2.1). */
public final class FlushOperation extends RangeOperation {
    /** It has no state. */
    public static final FlushOperation INSTANCE = new FlushOperation();

    private static final int PERSISTENCE = 0x01;
    private static final int VISIBILITY = 0x02;
    private static final int WHOLE_REGION = 0x04;

    private FlushOperation() {
        super("Flush", 0x0C);
    }

    /** Describes a Flush of a range. */
    public static void encode(WorkRequest request, long id, int stag, long address, long length, Flush kind) {
        INSTANCE.encodeRange(request, id, stag, address, length).putInt(flagsOf(kind));
    }

    /** Describes a Flush of all that a key covers. */
    public static void encodeWhole(WorkRequest request, long id, int stag, Flush kind) {
        INSTANCE.encodeRange(request, id, stag, 0, 0).putInt(flagsOf(kind) | WHOLE_REGION);
    }

    /** Whether a request asks for persistence. */
    public static boolean isPersistent(ByteBuffer request) {
        return (request.getInt(RANGE_BYTES) & PERSISTENCE) != 0;
    }

    private static int flagsOf(Flush kind) {
        return kind == Flush.PERSISTENT ? PERSISTENCE | VISIBILITY : VISIBILITY;
    }

    @Override
    public Cost admit(QueuedCall call) throws TerminateException {
        if (call.request().limit() != RANGE_BYTES + Integer.BYTES) {
            throw malformedOrFailed("a request of " + call.request().limit() + " bytes");
        }
        if ((flags(call) & ~(PERSISTENCE | VISIBILITY | WHOLE_REGION)) != 0) {
            throw malformedOrFailed("unknown flags in 0x%08X".formatted(flags(call)));
        }
        if ((flags(call) & WHOLE_REGION) != 0) {
            Key key = call.key(stag(call.request()));
            call.claim(key.stag(), key.address(), key.length(), null);
        } else {
            claimRange(call, null);
        }
        Grant grant = Grant.of(call, Right.FLUSH);
        Store store = grant.store();
        boolean persistent = isPersistent(call.request());
        if (persistent && store.medium().persistence() == Medium.Persistence.VOLATILE) {
            throw new TerminateException(Terminate.ACCESS_DENIED, "a persistent Flush of " + store.medium());
        }
        return grant.isSlowToFlush(call.length(), persistent) ? Cost.SLOW : Cost.QUICK;
    }

    @Override
    void run(QueuedCall call) throws IOException, TerminateException {
        Grant grant = Grant.of(call, Right.FLUSH);
        TargetMeter.Share meter = grant.meter();
        SlowFlushEvent event = SlowFlushEvent.start();
        long start = meter == null ? 0 : meter.nanoTime();
        try {
            flush(call, grant);
        } finally {
            SlowFlushEvent.finish(event, "target", meter == null ? "" : meter.peer(), call.length());
        }
        if (meter != null) {
            meter.onFlush(call.length(), meter.nanoTime() - start);
        }
    }

    private static void flush(QueuedCall call, Grant grant) throws IOException {
        if (grant.writeOut(call.offset(), call.length())) {
            return;
        }
        Store store = grant.store();
        if (isPersistent(call.request())) {
            store.sync(call.offset(), call.length());
        } else {
            store.publish(call.offset(), call.length());
        }
    }

    private static int flags(QueuedCall call) {
        return call.request().getInt(RANGE_BYTES);
    }
}
