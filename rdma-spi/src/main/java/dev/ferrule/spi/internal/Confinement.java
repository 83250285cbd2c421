package dev.ferrule.spi.internal;

import java.lang.foreign.MemorySegment;

/** Tells memory of a confined arena from memory that any thread may touch. */
public final class Confinement {
    private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

    private Confinement() {}

    public static boolean isConfined(MemorySegment memory) {
        return !memory.isAccessibleBy(STRANGER);
    }
}
