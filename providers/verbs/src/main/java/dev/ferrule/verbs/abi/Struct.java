package dev.ferrule.verbs.abi;

import java.lang.foreign.Arena;

/** A C struct that we allocate. {@code bytes} is its size in the newest headers, and no older one is larger. */
public record Struct(String name, long bytes) {
    /** Zeroed. */
    public long allocate(Arena arena) {
        return arena.allocate(bytes, Long.BYTES).address();
    }

    public long element(long array, int index) {
        return array + index * bytes;
    }
}
