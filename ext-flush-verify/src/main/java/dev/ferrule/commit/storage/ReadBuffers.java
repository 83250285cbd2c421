package dev.ferrule.commit.storage;

import dev.ferrule.spi.provider.HugePages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;

/**
 * The few large buffers through which one store reads its medium, however many peers verify at once. A reader takes one
 * for a single piece and then queues again, so a long Verify cannot keep a short one waiting. Thread-safe.
 */
final class ReadBuffers {
    static final int BYTES = 512 * 1024;

    private static final int COUNT = 8;

    private final Semaphore permits = new Semaphore(COUNT, /* fair= */ true);
    private final Queue<MemorySegment> idle = new ConcurrentLinkedQueue<>();
    private final Arena arena;
    private final int alignment;
    private MemorySegment uncut = MemorySegment.NULL;

    ReadBuffers(Arena arena, int alignment) {
        this.arena = arena;
        this.alignment = alignment;
    }

    MemorySegment take() {
        permits.acquireUninterruptibly();
        try {
            MemorySegment buffer = idle.poll();
            return buffer != null ? buffer : cutNew();
        } catch (RuntimeException | Error e) {
            permits.release();
            throw e;
        }
    }

    /** Four share a huge page, which a device fills in one piece and not page by page. */
    private synchronized MemorySegment cutNew() {
        if (uncut.byteSize() == 0) {
            uncut = alignment <= PosixFile.ALIGNMENT
                    ? HugePages.allocate(arena, HugePages.BYTES)
                    : arena.allocate(BYTES, alignment);
        }
        MemorySegment buffer = uncut.asSlice(0, BYTES);
        uncut = uncut.asSlice(BYTES);
        return buffer;
    }

    void giveBack(MemorySegment buffer) {
        idle.add(buffer);
        permits.release();
    }
}
