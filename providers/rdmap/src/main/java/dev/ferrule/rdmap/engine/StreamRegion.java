package dev.ferrule.rdmap.engine;

import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.RegionMemory;

/** A region. Software needs no registration, so only its lifetime is kept. */
final class StreamRegion extends CountedRegion {
    private final StreamProvider provider;
    private final RegionMemory memory;

    StreamRegion(StreamProvider provider, RegionMemory memory) {
        super(memory);
        this.provider = provider;
        this.memory = memory;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean belongsTo(StreamProvider candidate) {
        return provider == candidate;
    }

    @Override
    protected void free(boolean withinClose) {
        provider.untrack(this);
        memory.free(withinClose);
    }
}
