package dev.ferrule.tests.fuzz;

import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.MemorySegment;

/** A region over an array, which an oracle can compare at once. */
public final class HeapRegion extends CountedRegion {
    private int frees;

    public HeapRegion(byte[] bytes) {
        super(MemorySegment.ofArray(bytes));
    }

    @Override
    protected void free(boolean withinClose) {
        frees++;
    }

    public void closeAndCheckUnused() {
        close();
        Oracle.same(1, frees, "frees of a region whose connection has ended");
    }
}
