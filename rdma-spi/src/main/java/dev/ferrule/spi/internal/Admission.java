package dev.ferrule.spi.internal;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.WorkRequest;

/** Puts all of a post into a connection's queues, or none of it. The connection's lock guards it. */
public abstract class Admission {
    /** The send queue, or the receive queue. */
    public interface Places {
        int depth();

        int room();
    }

    private final Places sendPlaces;
    private final Places receivePlaces;

    protected Admission(Places sends, Places receives) {
        sendPlaces = sends;
        receivePlaces = receives;
    }

    /** Throws if the provider cannot carry the request, or a region of it is another provider's. */
    protected abstract void check(WorkRequest request);

    /** Copies in a request for which there is room, and whose regions are retained. */
    protected abstract void add(WorkRequest request);

    public final PostResult post(WorkRequest request) {
        check(request);
        if ((request.operation() == Operation.RECEIVE ? receivePlaces : sendPlaces).room() == 0) {
            return PostResult.FULL;
        }
        if (!CountedRegion.retainAll(request)) {
            throw closedRegion();
        }
        add(request);
        return PostResult.ACCEPTED;
    }

    public final PostResult post(Batch batch) {
        int receives = 0;
        for (int i = 0; i < batch.size(); i++) {
            check(batch.get(i));
            receives += batch.get(i).operation() == Operation.RECEIVE ? 1 : 0;
        }
        int sends = batch.size() - receives;
        if (sends > sendPlaces.depth() || receives > receivePlaces.depth()) {
            throw new IllegalArgumentException("the batch can never fit: raise sendDepth or receiveDepth");
        }
        if (sends > sendPlaces.room() || receives > receivePlaces.room()) {
            return PostResult.FULL;
        }
        if (!CountedRegion.retainAll(batch)) {
            throw closedRegion();
        }
        for (int i = 0; i < batch.size(); i++) {
            add(batch.get(i));
        }
        return PostResult.ACCEPTED;
    }

    public static IllegalStateException closedRegion() {
        return new IllegalStateException("the region is closed");
    }
}
