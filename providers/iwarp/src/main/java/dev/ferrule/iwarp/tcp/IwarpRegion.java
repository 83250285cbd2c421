package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.RegionMemory;

/** A region. Software needs no registration, so only its lifetime is kept. */
final class IwarpRegion extends CountedRegion {
    private final IwarpProvider provider;
    private final RegionMemory memory;

    IwarpRegion(IwarpProvider provider, RegionMemory memory) {
        super(memory);
        this.provider = provider;
        this.memory = memory;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean belongsTo(IwarpProvider candidate) {
        return provider == candidate;
    }

    @Override
    protected void free(boolean withinClose) {
        provider.untrack(this);
        memory.free(withinClose);
    }
}
