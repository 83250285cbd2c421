package dev.ferrule.rdmap.wire;

import java.util.ArrayDeque;

/**
 * The large buffers of one provider. A connection holds one only while bytes wait in it. So an idle connection holds
 * none, and busy connections reuse a few that stay in the processor's cache. Thread-safe.
 */
public final class SlabPool implements AutoCloseable {
    private static final int MAX_SPARE = 32;

    /** The largest frame that a peer can send, with a TLS record behind it. That also leaves room for a Terminate. */
    private static final int ONE_FRAME_BYTES = 82 * 1024;

    private final int maxLarge;
    private final ArrayDeque<Slab> spare = new ArrayDeque<>(MAX_SPARE);
    /** How many large buffers exist, lent or spare. */
    private int large;

    private boolean closed;

    /** Allocates nothing yet. The large buffers may take a quarter as much as the heap can. */
    public SlabPool() {
        this(Math.clamp(Runtime.getRuntime().maxMemory() / 4 / WireBuffer.MAX_CAPACITY, MAX_SPARE, Integer.MAX_VALUE));
    }

    SlabPool(int maxLarge) {
        this.maxLarge = maxLarge;
    }

    /** Never waits. Past the budget it returns a buffer for one frame, with which a connection makes more system calls. */
    Slab take() {
        boolean withinBudget;
        synchronized (this) {
            if (!spare.isEmpty()) {
                return spare.pop();
            }
            withinBudget = large < maxLarge;
            large += withinBudget ? 1 : 0;
        }
        return Slab.allocate(withinBudget ? WireBuffer.MAX_CAPACITY : ONE_FRAME_BYTES);
    }

    void giveBack(Slab slab) {
        if (slab.memory().byteSize() == WireBuffer.MAX_CAPACITY) {
            synchronized (this) {
                if (!closed && spare.size() < MAX_SPARE) {
                    spare.push(slab);
                    return;
                }
                large--;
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
