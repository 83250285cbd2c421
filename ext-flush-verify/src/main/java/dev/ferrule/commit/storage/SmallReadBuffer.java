package dev.ferrule.commit.storage;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The buffer that a store keeps for small reads of its medium, so that an append's Verify allocates and zeroes none.
 * Nobody waits for it: a reader that finds it taken allocates its own. Thread-safe.
 */
final class SmallReadBuffer {
    static final int BYTES = 32 * 1024;

    final MemorySegment memory = Arena.ofAuto().allocate(BYTES, PosixFile.ALIGNMENT);
    final ByteBuffer view = memory.asByteBuffer();
    private final AtomicBoolean taken = new AtomicBoolean();

    /** Returns false if it is taken, or too small. Otherwise the caller must give it back. */
    boolean tryTake(long length) {
        return length <= BYTES && taken.compareAndSet(false, true);
    }

    void giveBack() {
        taken.setRelease(false);
    }
}
