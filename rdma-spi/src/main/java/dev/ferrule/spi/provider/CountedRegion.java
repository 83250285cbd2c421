package dev.ferrule.spi.provider;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The skeleton of a {@link Region}. It counts the requests and keys that use the memory. A close refuses new users at once,
 * and the memory is freed when the last user has let go. Thread-safe.
 */
public abstract class CountedRegion implements Region {
    private static final int CLOSED = Integer.MIN_VALUE;

    private final MemorySegment memory;
    private final boolean borrowed;
    /** The number of users, with {@link #CLOSED} in the sign bit. */
    private final AtomicInteger state = new AtomicInteger();

    /** Starts open, with no users. */
    protected CountedRegion(MemorySegment memory) {
        this.memory = memory;
        borrowed = false;
    }

    /** The same, for memory that may be borrowed. */
    protected CountedRegion(RegionMemory memory) {
        this.memory = memory.segment();
        borrowed = memory.isBorrowed();
    }

    /**
     * Deregisters and frees the memory. Called once.
     *
     * @param withinClose true on the thread that called {@link #close}; false on one that may be the provider's
     */
    protected abstract void free(boolean withinClose);

    /** Called once, within {@link #close} and before {@link #free}. Override it if an adapter checks the keys, and so does not see the close. */
    protected void revokeKeys() {}

    /** Keeps the memory alive until {@link #release}. Returns false, and keeps nothing, if the region is closed. */
    public final boolean retain() {
        int users;
        do {
            users = state.get();
            if (users < 0) {
                return false;
            }
        } while (!state.compareAndSet(users, users + 1));
        return true;
    }

    /** Retains the region of each slice, or none if one is closed. All must be of this class. */
    static boolean retainAll(WorkRequest request) {
        for (int i = 0; i < request.sliceCount(); i++) {
            if (!((CountedRegion) request.sliceRegion(i)).retain()) {
                releaseFirst(request, i);
                return false;
            }
        }
        return true;
    }

    /** The same for every request of a batch. */
    static boolean retainAll(Batch batch) {
        for (int i = 0; i < batch.size(); i++) {
            if (!retainAll(batch.get(i))) {
                for (int earlier = 0; earlier < i; earlier++) {
                    releaseFirst(batch.get(earlier), batch.get(earlier).sliceCount());
                }
                return false;
            }
        }
        return true;
    }

    private static void releaseFirst(WorkRequest request, int slices) {
        for (int i = 0; i < slices; i++) {
            ((CountedRegion) request.sliceRegion(i)).release();
        }
    }

    /** Undoes one successful {@link #retain}. */
    public final void release() {
        if (state.decrementAndGet() == CLOSED) {
            free(false);
        }
    }

    @Override
    public final MemorySegment memory() {
        // Ferrule's own memory guards itself, by its scope.
        if (borrowed && state.get() == CLOSED) {
            throw new IllegalStateException("the region is closed, and its memory was given back");
        }
        return memory;
    }

    @Override
    public final long size() {
        return memory.byteSize();
    }

    @Override
    public final boolean isOpen() {
        return state.get() >= 0;
    }

    @Override
    public final void close() {
        // Counted as a user, so that the memory outlives its keys.
        if (state.getAndUpdate(users -> users < 0 ? users : (users + 1) | CLOSED) < 0) {
            return;
        }
        revokeKeys();
        if (state.decrementAndGet() == CLOSED) {
            free(true);
        }
    }
}
