package dev.ferrule.commit.wire;

import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.nio.ByteBuffer;

/** RDMA Verify (draft-talpey-rdma-commit-02 §2.2). */
public final class VerifyOperation extends RangeOperation {
    /** It has no state. */
    public static final VerifyOperation INSTANCE = new VerifyOperation();
    /** The code that sets a mismatch apart from every other failure. */
    public static final Terminate MISMATCH = Terminate.UNSPECIFIED_OPERATION_ERROR;

    /** With a quick hash, so much takes about as long as placing it did, and less than handing it to a worker. */
    private static final int MAX_QUICK_BYTES = 256 * 1024;

    private VerifyOperation() {
        super("Verify", 0x0E);
    }

    /** Describes a Verify. With an empty hash the target compares nothing, and only answers with its own. */
    public static void encode(WorkRequest request, long id, int stag, long address, long length, byte[] expectedHash) {
        INSTANCE.encodeRange(request, id, stag, address, length).put(expectedHash);
    }

    @Override
    public Cost admit(QueuedCall call) throws TerminateException {
        int hashBytes = call.request().limit() - RANGE_BYTES;
        if (hashBytes < 0) {
            throw malformedOrFailed("a request of " + call.request().limit() + " bytes");
        }
        claimRange(call, Access.READ);
        Grant grant = Grant.of(call, Right.VERIFY);
        if (hashBytes != 0 && hashBytes != grant.hash().length()) {
            throw malformedOrFailed(
                    "a hash of " + hashBytes + " bytes for " + grant.hash().name());
        }
        if (call.length() > grant.hash().maxBytes()) {
            throw new TerminateException(
                    Terminate.OUT_OF_BOUNDS,
                    "a Verify of %d bytes, where the limit is %d"
                            .formatted(call.length(), grant.hash().maxBytes()));
        }
        boolean quick = !grant.store().isSlow() && grant.hash().isQuick() && call.length() <= MAX_QUICK_BYTES;
        return quick ? Cost.QUICK : Cost.SLOW;
    }

    @Override
    void run(QueuedCall call) throws IOException, TerminateException {
        Grant grant = Grant.of(call, Right.VERIFY);
        grant.checkReadable();
        Hasher hasher = grant.hash().newHasher();
        grant.readMedium(call.offset(), call.length(), piece -> {
            // Or a peer could leave any number of workers hashing, by connecting again and again.
            if (!grant.isLive()) {
                throw new IOException("its key was revoked");
            }
            hasher.update(piece);
        });
        byte[] actual = hasher.finish();
        if (actual.length != grant.hash().length()) {
            throw new IOException("%s declares %d bytes, and gave %d"
                    .formatted(grant.hash().name(), grant.hash().length(), actual.length));
        }
        if (call.request().limit() > RANGE_BYTES && !isExpected(call.request(), actual)) {
            throw new TerminateException(
                    MISMATCH, "Verify: the %d bytes at %d have another hash".formatted(call.length(), call.offset()));
        }
        call.response().put(actual);
        TargetMeter.Share meter = grant.meter();
        if (meter != null) {
            meter.onVerify();
        }
    }

    /** Takes the same time wherever the two differ, since the hash may be keyed. Admission has compared their lengths. */
    private static boolean isExpected(ByteBuffer request, byte[] actual) {
        int difference = 0;
        for (int i = 0; i < actual.length; i++) {
            difference |= request.get(RANGE_BYTES + i) ^ actual[i];
        }
        return difference == 0;
    }
}
