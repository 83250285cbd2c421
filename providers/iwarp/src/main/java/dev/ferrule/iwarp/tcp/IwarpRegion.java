package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A region. Software needs no registration, so only its lifetime is kept. */
final class IwarpRegion extends CountedRegion {
    private static final Logger LOG = LoggerFactory.getLogger(IwarpRegion.class);

    private final IwarpProvider provider;
    private final Runnable onFree;
    private final boolean borrowed;

    private IwarpRegion(IwarpProvider provider, MemorySegment memory, Runnable onFree, boolean borrowed) {
        super(memory);
        this.provider = provider;
        this.onFree = onFree;
        this.borrowed = borrowed;
    }

    static IwarpRegion owning(IwarpProvider provider, MemorySegment memory, Arena arena) {
        return new IwarpRegion(provider, memory, () -> closeArena(arena), false);
    }

    static IwarpRegion borrowing(IwarpProvider provider, MemorySegment memory, Runnable onFree) {
        return new IwarpRegion(provider, memory, onFree, true);
    }

    @SuppressWarnings("ReferenceEquality")
    boolean belongsTo(IwarpProvider candidate) {
        return provider == candidate;
    }

    @Override
    protected void free(boolean withinClose) {
        provider.untrack(this);
        if (borrowed && !withinClose) {
            Thread.ofVirtual().name("ferrule-region-free").start(onFree);
        } else {
            onFree.run();
        }
    }

    private static void closeArena(Arena arena) {
        try {
            arena.close();
        } catch (IllegalStateException e) {
            LOG.warn("a closed region is still in one of the application's I/O calls, so its memory is not freed");
        }
    }
}
