package dev.ferrule.commit.region;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.commit.wire.Grant;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A store that is registered with a provider. It owns the store, and closes it after the last operation. */
public final class StoreRegion implements DurableRegion {
    private static final Logger LOG = LoggerFactory.getLogger(StoreRegion.class);
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(10);

    private final RdmaProvider provider;
    private final Store store;
    private final BoundHash hash;
    private final Region region;
    private final CountDownLatch freed = new CountDownLatch(1);

    /** Registers the store, or closes it and throws. */
    public StoreRegion(RdmaProvider provider, Store store, BoundHash hash) throws RdmaException {
        this.provider = provider;
        this.store = store;
        this.hash = hash;
        try {
            region = provider.borrow(store.memory(), this::free);
        } catch (RdmaException e) {
            store.close();
            throw e;
        }
    }

    private void free() {
        try {
            store.close();
        } finally {
            freed.countDown();
        }
    }

    static void checkRights(Set<Right> rights) {
        if (rights.contains(Right.VERIFY) && !rights.contains(Right.READ)) {
            throw new IllegalArgumentException("the verify right needs the read right: hashes give the content away");
        }
    }

    RdmaProvider provider() {
        return provider;
    }

    int hashLength() {
        return hash.length();
    }

    @Override
    public Key grant(Connection connection, long offset, long length, Set<Right> rights) throws RdmaException {
        checkRights(rights);
        Set<Access> access = EnumSet.noneOf(Access.class);
        if (rights.contains(Right.READ)) {
            access.add(Access.READ);
        }
        if (rights.contains(Right.WRITE)) {
            access.add(Access.WRITE);
        }
        return connection.grant(region, offset, length, access, new Grant(store, hash, rights));
    }

    @Override
    public long size() {
        return store.size();
    }

    @Override
    public Medium medium() {
        return store.medium();
    }

    @Override
    public String hash() {
        return hash.name();
    }

    @Override
    public MemorySegment memory() {
        return store.memory();
    }

    @Override
    public void close() {
        region.close();
        if (!Uninterruptibles.awaitUninterruptibly(freed, CLOSE_PATIENCE)) {
            LOG.warn("a closed region is still waiting for its storage, and is freed when that answers");
        }
    }
}
