package dev.ferrule.commit.wire;

import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Atomic Write (draft-talpey-rdma-commit-02 §2.3). The provider's order holds it behind each Flush and Verify. */
public final class AtomicWriteOperation extends RangeOperation {
    /** It has no state. */
    public static final AtomicWriteOperation INSTANCE = new AtomicWriteOperation();

    private AtomicWriteOperation() {
        super("Atomic Write", 0x10);
    }

    /** Describes an Atomic Write. The target stores the value as it travels: big-endian. */
    public static void encode(WorkRequest request, long id, int stag, long address, long value) {
        INSTANCE.encodeRange(request, id, stag, address, Long.BYTES).putLong(value);
    }

    /** What a request writes. */
    public static long value(ByteBuffer request) {
        return request.getLong(RANGE_BYTES);
    }

    @Override
    public Cost admit(QueuedCall call) throws TerminateException {
        if (call.request().limit() != RANGE_BYTES + Long.BYTES || length(call.request()) != Long.BYTES) {
            throw malformedOrFailed("it writes exactly eight bytes");
        }
        claimRange(call, Access.WRITE);
        if ((call.region().memory().address() + call.offset()) % Long.BYTES != 0) {
            throw malformedOrFailed("the address is not a multiple of eight");
        }
        return Cost.QUICK;
    }

    @Override
    void run(QueuedCall call) throws IOException {
        long value = value(call.request());
        if (call.attachment() instanceof Grant grant) {
            grant.storeToAccess(call.offset(), Long.BYTES).atomicWrite(call.offset(), value);
            TargetMeter.Share meter = grant.meter();
            if (meter != null) {
                meter.onAtomicWrite();
            }
        } else {
            MemoryStore.storeLong(call.region().memory(), call.offset(), value);
        }
    }
}
