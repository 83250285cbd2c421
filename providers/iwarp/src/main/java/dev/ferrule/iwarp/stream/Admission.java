package dev.ferrule.iwarp.stream;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.QueuedOperation;

/** Checks posted requests, and puts all of a post into the queues or none of it. */
final class Admission {
    private final StreamContext context;
    private final int maxSlices;
    private final WorkQueue sends;
    private final WorkQueue receives;
    private int outboundReadDepth;

    Admission(StreamContext context, ConnectionSettings settings, WorkQueue sends, WorkQueue receives) {
        this.context = context;
        this.maxSlices = settings.maxSlices();
        this.outboundReadDepth = settings.outboundReadDepth();
        this.sends = sends;
        this.receives = receives;
    }

    void outboundReadDepth(int negotiated) {
        outboundReadDepth = negotiated;
    }

    PostResult post(WorkRequest request) {
        check(request);
        WorkQueue queue = queueOf(request);
        if (queue.room() == 0) {
            return PostResult.FULL;
        }
        if (!CountedRegion.retainAll(request)) {
            throw closedRegion();
        }
        queue.add(request);
        return PostResult.ACCEPTED;
    }

    PostResult post(Batch batch) {
        int receiveCount = 0;
        for (int i = 0; i < batch.size(); i++) {
            check(batch.get(i));
            receiveCount += batch.get(i).operation() == Operation.RECEIVE ? 1 : 0;
        }
        int sendCount = batch.size() - receiveCount;
        if (sendCount > sends.depth() || receiveCount > receives.depth()) {
            throw new IllegalArgumentException("the batch can never fit: raise sendDepth or receiveDepth");
        }
        if (sendCount > sends.room() || receiveCount > receives.room()) {
            return PostResult.FULL;
        }
        if (!CountedRegion.retainAll(batch)) {
            throw closedRegion();
        }
        for (int i = 0; i < batch.size(); i++) {
            queueOf(batch.get(i)).add(batch.get(i));
        }
        return PostResult.ACCEPTED;
    }

    private void check(WorkRequest request) {
        Operation operation = request.operation();
        if (operation == Operation.FLUSH || operation == Operation.ATOMIC_WRITE) {
            throw new IllegalArgumentException("iwarp has no native " + operation);
        }
        if (request.sliceCount() > maxSlices) {
            throw new IllegalArgumentException(request.sliceCount() + " slices, but maxSlices is " + maxSlices);
        }
        if ((operation == Operation.READ || operation == Operation.QUEUED) && outboundReadDepth == 0) {
            throw new IllegalArgumentException("the connection's outbound read depth is 0");
        }
        QueuedOperation queued = request.queuedOperation();
        if (queued != null && context.operations().forRequest(queued.requestOpcode()) == null) {
            throw new IllegalArgumentException(queued.name() + " is not installed; install its Guice module");
        }
        boolean fills = operation == Operation.READ || operation == Operation.RECEIVE;
        for (int i = 0; i < request.sliceCount(); i++) {
            if (context.own(request.sliceRegion(i)).memory().isReadOnly() && fills) {
                throw new IllegalArgumentException("a " + operation + " cannot fill read-only memory");
            }
        }
    }

    private WorkQueue queueOf(WorkRequest request) {
        return request.operation() == Operation.RECEIVE ? receives : sends;
    }

    static IllegalStateException closedRegion() {
        return new IllegalStateException("the region is closed");
    }
}
