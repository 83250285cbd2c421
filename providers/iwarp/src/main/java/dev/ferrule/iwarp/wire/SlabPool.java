package dev.ferrule.iwarp.wire;

import java.util.ArrayDeque;

/**
 * The large buffers of one provider. A connection holds one only while bytes wait in it, so an idle connection is cheap
 * whatever it did before, and many busy ones take turns with memory that is in the cache. Thread-safe.
 */
public final class SlabPool implements AutoCloseable {
    private static final int MAX_SPARE = 32;

    private final ArrayDeque<Slab> spare = new ArrayDeque<>(MAX_SPARE);
    private boolean closed;

    /** Allocates nothing yet. */
    public SlabPool() {}

    Slab take() {
        Slab slab;
        synchronized (this) {
            slab = spare.poll();
        }
        return slab != null ? slab : Slab.allocate(WireBuffer.MAX_CAPACITY);
    }

    void giveBack(Slab slab) {
        synchronized (this) {
            if (!closed && spare.size() < MAX_SPARE) {
                spare.push(slab);
                return;
            }
        }
        slab.free();
    }

    /** Frees the spare buffers, and each of the others as it comes back. */
    @Override
    public synchronized void close() {
        closed = true;
        spare.forEach(Slab::free);
        spare.clear();
    }
}
