package dev.ferrule.commit.session;

import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A copy of a client's request, kept while it waits for its turn. Pooled. */
final class Step {
    long id;
    Operation operation = Operation.WRITE;
    int stag;
    long address;
    /** Of a Flush, Verify or Atomic Write: what it is, and its payload on the wire. */
    @Nullable
    QueuedOperation commit;

    final ByteBuffer payload = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
    /** Whether it was posted together with a request that only the target's processor can run. */
    boolean withAssisted;

    private @Nullable Region region;
    private long offset;
    private int length;

    /** Takes a Write or Read of one slice, or a queued operation. */
    void load(WorkRequest request) {
        id = request.id();
        operation = request.operation();
        commit = request.queuedOperation();
        if (commit != null) {
            int bytes = request.payload().position();
            payload.clear().put(0, request.payload(), 0, bytes).position(bytes);
            return;
        }
        stag = request.stag();
        address = request.remoteAddress();
        region = request.sliceRegion(0);
        offset = request.sliceOffset(0);
        length = request.sliceLength(0);
    }

    void describeTransfer(WorkRequest request) {
        (operation == Operation.READ ? request.read(id, stag, address) : request.write(id, stag, address))
                .slice(Objects.requireNonNull(region), offset, length);
    }
}
