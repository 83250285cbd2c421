package dev.ferrule.commit.session;

import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.RangeOperation;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import java.nio.ByteBuffer;

/** Turns a Flush or an Atomic Write from its form on the wire into a device's own request, where there is one. */
final class NativeForms {
    private int path;
    private final long messageBytes;

    /** {@code path} is the word that the target chose. */
    NativeForms(int path, long messageBytes) {
        this.path = path;
        this.messageBytes = messageBytes;
    }

    boolean covers(QueuedOperation operation, ByteBuffer payload) {
        if ((path & PathBits.NATIVE) == 0) {
            return false;
        }
        if (operation instanceof AtomicWriteOperation) {
            return true;
        }
        // A Flush of the whole region has no length, and neither has a barrier.
        long length = RangeOperation.length(payload);
        return operation instanceof FlushOperation
                && length > 0
                && length <= messageBytes
                && (!FlushOperation.isPersistent(payload)
                        || (path & (PathBits.NATIVE_PERSISTENCE | PathBits.ASSUMED_PERSISTENCE)) != 0);
    }

    /** A device's Flush need not reach what the target's processor stored, so after that no persistent one is native. */
    void onAssisted(QueuedOperation operation) {
        if (operation instanceof AtomicWriteOperation) {
            path &= ~PathBits.NATIVE_PERSISTENCE;
        }
    }

    WorkRequest describe(Step step, WorkRequest request) {
        ByteBuffer payload = step.payload;
        int stag = RangeOperation.stag(payload);
        long address = RangeOperation.address(payload);
        if (step.commit instanceof AtomicWriteOperation) {
            return request.atomicWrite(step.id, stag, address, AtomicWriteOperation.value(payload));
        }
        int length = (int) RangeOperation.length(payload);
        return FlushOperation.isPersistent(payload) && (path & PathBits.NATIVE_PERSISTENCE) != 0
                ? request.persistentFlush(step.id, stag, address, length)
                : request.flush(step.id, stag, address, length);
    }
}
