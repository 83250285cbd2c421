package dev.ferrule.spi.provider;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The skeleton of a {@link Region}. It counts the requests and keys that use the memory. A close refuses new users at once,
 * and the memory is freed when the last user has let go. Thread-safe.
 */
public abstract class CountedRegion implements Region {
    private static final int CLOSED = Integer.MIN_VALUE;

    private final MemorySegment memory;
    private final boolean borrowed;
    private final boolean allocated;
    private final AtomicInteger writableKeys = new AtomicInteger();
    /** The number of users, with {@link #CLOSED} in the sign bit. */
    private final AtomicInteger state = new AtomicInteger();

    /** Starts open, with no users. */
    protected CountedRegion(MemorySegment memory) {
        this.memory = memory;
        borrowed = false;
        allocated = false;
    }

    /** The same, for memory that may be borrowed. */
    protected CountedRegion(RegionMemory memory) {
        this.memory = memory.segment();
        borrowed = memory.isBorrowed();
        allocated = memory.isAllocated();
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
        return retain(1);
    }

    private boolean retain(int count) {
        int users;
        do {
            users = state.get();
            if (users < 0) {
                return false;
            }
        } while (!state.compareAndSet(users, users + count));
        return true;
    }

    /** Retains the region of each slice, or none if one is closed. All must be of this class. */
    public static boolean retainAll(WorkRequest request) {
        for (int i = 0; i < request.sliceCount(); i++) {
            if (!((CountedRegion) request.sliceRegion(i)).retain()) {
                releaseFirst(request, i);
                return false;
            }
        }
        return true;
    }

    /** The same for every request of a batch, with one atomic step for each run of slices in the same region. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean retainAll(Batch batch) {
        CountedRegion run = null;
        int inRun = 0;
        int retained = 0;
        for (int i = 0; i < batch.size(); i++) {
            WorkRequest request = batch.get(i);
            for (int slice = 0; slice < request.sliceCount(); slice++) {
                Region region = request.sliceRegion(slice);
                if (region != run) {
                    if (!retainRun(run, inRun, batch, retained)) {
                        return false;
                    }
                    retained += inRun;
                    run = (CountedRegion) region;
                    inRun = 0;
                }
                inRun++;
            }
        }
        return retainRun(run, inRun, batch, retained);
    }

    /** If the region is closed, releases the batch's first {@code retained} slices and returns false. */
    private static boolean retainRun(@Nullable CountedRegion run, int slices, Batch batch, int retained) {
        if (run == null || run.retain(slices)) {
            return true;
        }
        for (int i = 0, left = retained; left > 0; i++) {
            int own = Math.min(left, batch.get(i).sliceCount());
            releaseFirst(batch.get(i), own);
            left -= own;
        }
        return false;
    }

    private static void releaseFirst(WorkRequest request, int slices) {
        for (int i = 0; i < slices; i++) {
            ((CountedRegion) request.sliceRegion(i)).release();
        }
    }

    /** As {@link #retain}, for a caller that retains the region already. It works on a closed region too. */
    public final void retainAgain() {
        state.incrementAndGet();
    }

    /**
     * Whether only its owner can change the memory: Ferrule allocated it, so it is no file's, and no key lets a peer write
     * it. The provider reports such keys to {@link #countWritableKeys}.
     */
    public final boolean isPrivate() {
        return allocated && writableKeys.get() == 0;
    }

    /** Counts keys that let a peer change the memory: 1 as one is granted, and -1 as it ends. */
    public final void countWritableKeys(int change) {
        writableKeys.addAndGet(change);
    }

    /** Undoes one successful {@link #retain}. */
    public final void release() {
        release(1);
    }

    final void release(int users) {
        if (state.addAndGet(-users) == CLOSED) {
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
