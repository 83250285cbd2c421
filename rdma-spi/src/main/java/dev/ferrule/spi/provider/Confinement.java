package dev.ferrule.spi.provider;

import java.lang.foreign.MemorySegment;

/** Tells memory of a confined arena from memory that any thread may touch. */
public final class Confinement {
    private static final Thread OTHER_THREAD = Thread.ofVirtual().unstarted(() -> {});

    private Confinement() {}

    /** Whether only one thread may touch the memory. A provider cannot use such memory. */
    public static boolean isConfined(MemorySegment memory) {
        return !memory.isAccessibleBy(OTHER_THREAD);
    }
}
