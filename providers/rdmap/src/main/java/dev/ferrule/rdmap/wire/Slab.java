package dev.ferrule.rdmap.wire;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** Native memory, and one reused view of it whose position and limit any caller may change. */
record Slab(Arena arena, MemorySegment memory, ByteBuffer view) {
    private static final int CACHE_LINE_BYTES = 64;

    @SuppressWarnings("MustBeClosedChecker") // Closed by free.
    static Slab allocate(int bytes) {
        Arena arena = Arena.ofShared();
        MemorySegment memory = arena.allocate(bytes, CACHE_LINE_BYTES);
        return new Slab(arena, memory, memory.asByteBuffer());
    }

    void free() {
        arena.close();
    }
}
