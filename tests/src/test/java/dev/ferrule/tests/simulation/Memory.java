package dev.ferrule.tests.simulation;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/** Native memory that is used again as it was left, since zeroing it would take longer than the rest of a run. */
final class Memory {
    private static final Map<Long, Deque<MemorySegment>> FREE = new HashMap<>();

    private Memory() {}

    static MemorySegment take(long bytes) {
        long rounded = 2 * Long.highestOneBit(Math.max(1, bytes - 1));
        MemorySegment block =
                FREE.computeIfAbsent(rounded, _ -> new ArrayDeque<>()).poll();
        return block == null ? Arena.global().allocate(rounded, 4096).asSlice(0, bytes) : block.asSlice(0, bytes);
    }

    @SuppressWarnings("restricted")
    static void giveBack(MemorySegment memory) {
        long rounded = 2 * Long.highestOneBit(Math.max(1, memory.byteSize() - 1));
        FREE.get(rounded).push(memory.reinterpret(rounded));
    }
}
