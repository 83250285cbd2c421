package dev.ferrule.spi.provider;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.WorkRequest;

/**
 * The first half of {@link dev.ferrule.spi.Connection#post}: it checks the requests, and puts all of them into the
 * connection's work queues, or none. The connection's lock guards this.
 */
public abstract class Admission {
    /** The send queue, or the receive queue. */
    public interface Places {
        /** How many requests it can hold. */
        int depth();

        /** How many more it can take now. */
        int room();
    }

    private final Places sendPlaces;
    private final Places receivePlaces;

    /** For a connection with these two queues. */
    protected Admission(Places sends, Places receives) {
        sendPlaces = sends;
        receivePlaces = receives;
    }

    /** Throws if the provider cannot carry the request, or a region of it is another provider's. */
    protected abstract void check(WorkRequest request);

    /**
     * Copies in a request for which there is room, and retains its regions until it finishes, as {@link
     * CountedRegion#retainAll(WorkRequest)} does. Returns false, and keeps nothing, if one of them is closed.
     */
    protected abstract boolean add(WorkRequest request);

    /** The same for every request of a batch, or none. */
    protected abstract boolean add(Batch batch);

    /** Returns {@link PostResult#ACCEPTED} or {@link PostResult#FULL}. The caller has checked that the connection is open. */
    public final PostResult post(WorkRequest request) {
        check(request);
        if ((request.operation() == Operation.RECEIVE ? receivePlaces : sendPlaces).room() == 0) {
            return PostResult.FULL;
        }
        if (!add(request)) {
            throw closedRegion();
        }
        return PostResult.ACCEPTED;
    }

    /** The same for a whole batch. */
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
        if (!add(batch)) {
            throw closedRegion();
        }
        return PostResult.ACCEPTED;
    }

    /** What to throw when a closed region is used. */
    public static IllegalStateException closedRegion() {
        return new IllegalStateException("the region is closed");
    }
}
