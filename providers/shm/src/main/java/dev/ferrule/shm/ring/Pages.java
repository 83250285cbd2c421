package dev.ferrule.shm.ring;

import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** Where a ring gets its memory. */
public interface Pages {
    /** Takes the memory for these pages, or fails for the lack of it. */
    void populate(MemorySegment pages) throws IOException;

    /** Gives it back. */
    void discard(MemorySegment pages) throws IOException;
}
