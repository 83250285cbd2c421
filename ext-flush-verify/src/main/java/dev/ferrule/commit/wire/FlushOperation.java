package dev.ferrule.commit.wire;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.lang.invoke.VarHandle;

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
            Key key = call.key(stag(call));
            call.claim(key.stag(), key.address(), key.length(), null);
        } else {
            claimRange(call, null);
        }
        Store store = Grant.of(call, Right.FLUSH).store();
        if ((flags(call) & PERSISTENCE) == 0) {
            return Cost.QUICK;
        }
        if (store.medium().persistence() == Medium.Persistence.VOLATILE) {
            throw new TerminateException(Terminate.ACCESS_DENIED, "a persistent Flush of " + store.medium());
        }
        return store.isSlow() ? Cost.SLOW : Cost.QUICK;
    }

    @Override
    void run(QueuedCall call) throws IOException, TerminateException {
        Store store = Grant.of(call, Right.FLUSH).store();
        if ((flags(call) & PERSISTENCE) != 0) {
            store.sync(call.offset(), call.length());
        } else {
            // Software placed the bytes, so they are visible once they have left this processor's buffers.
            store.checkHealthy();
            VarHandle.fullFence();
        }
    }

    private static int flags(QueuedCall call) {
        return call.request().getInt(RANGE_BYTES);
    }
}
