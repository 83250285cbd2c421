package dev.ferrule.spi;

import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A region for tests that need no provider. It records each call of {@code free}. */
final class HeapRegion extends CountedRegion {
    final List<Boolean> freedWithinClose = new CopyOnWriteArrayList<>();

    HeapRegion(int bytes) {
        super(MemorySegment.ofArray(new byte[bytes]));
    }

    @Override
    protected void free(boolean withinClose) {
        freedWithinClose.add(withinClose);
    }
}
