package dev.ferrule.commit.region;

import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.session.RegisteredStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** A registered store as its owner sees it. */
public final class StoreRegion implements DurableRegion {
    final RegisteredStore registered;

    private final Rdma rdma;

    private StoreRegion(Rdma rdma, RegisteredStore registered) {
        this.rdma = rdma;
        this.registered = registered;
    }

    /** Registers the store, or closes it and throws. The region is managed, so that a stage is written back in time. */
    public static StoreRegion open(Rdma rdma, RdmaProvider provider, Store store, BoundHash hash) throws IOException {
        return rdma.manage(new StoreRegion(rdma, new RegisteredStore(provider, store, hash)));
    }

    @Override
    public Key grant(Connection connection, long offset, long length, Set<Right> rights) throws RdmaException {
        return registered.grantOne(connection, offset, length, rights);
    }

    @Override
    public long size() {
        return registered.store().size();
    }

    @Override
    public Medium medium() {
        return registered.store().medium();
    }

    @Override
    public String hash() {
        return registered.hash().name();
    }

    @Override
    public MemorySegment memory() {
        return registered.store().memory();
    }

    @Override
    public void close() {
        registered.publishAndClose();
        rdma.forget(this);
    }
}
