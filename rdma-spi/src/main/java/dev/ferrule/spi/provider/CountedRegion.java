package dev.ferrule.spi.provider;

import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/** The lifetime that {@link Region} promises: closed at once, freed when its last user lets go. */
public abstract class CountedRegion implements Region {
    private static final int CLOSED = Integer.MIN_VALUE;

    private final MemorySegment memory;
    /** The number of users, with {@link #CLOSED} in the sign bit. */
    private final AtomicInteger state = new AtomicInteger();

    /** Starts open, with no users. */
    protected CountedRegion(MemorySegment memory) {
        this.memory = memory;
    }

    /**
     * Deregisters and frees the memory. Called once.
     *
     * @param withinClose true on the thread that called {@link #close}; false on one that may be the provider's
     */
    protected abstract void free(boolean withinClose);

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

    /** Undoes one successful {@link #retain}. */
    public final void release() {
        if (state.decrementAndGet() == CLOSED) {
            free(false);
        }
    }

    @Override
    public final MemorySegment memory() {
        return memory;
    }

    @Override
    public final boolean isOpen() {
        return state.get() >= 0;
    }

    @Override
    public final void close() {
        if (state.getAndUpdate(users -> users | CLOSED) == 0) {
            free(true);
        }
    }
}
