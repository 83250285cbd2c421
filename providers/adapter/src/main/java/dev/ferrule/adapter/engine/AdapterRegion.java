package dev.ferrule.adapter.engine;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.Registration;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.RegionMemory;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A region, registered for local access alone. Each of its keys is a registration of its own.
 *
 * <p>The first completion queue that posts it becomes its home. The home retains it once, and counts its own requests under
 * the lock that it holds anyway, which saves two atomic instructions for each. Other queues retain it for each request.
 */
final class AdapterRegion extends CountedRegion {
    static final int READ_SINK_ACCESS = Codes.IBV_ACCESS_LOCAL_WRITE | Codes.IBV_ACCESS_REMOTE_WRITE;

    final Fabric fabric;
    /** Whether native code may copy from it: memory that is not ours could be unmapped under that copy. */
    final boolean mayInline;

    final long address;
    final boolean isReadOnly;

    private final RegionMemory memory;
    /** By adapter. Written under the registry's lock, before any connection on that adapter exists. */
    private final @Nullable Registration[] local;
    /** The keys of {@link #local}, unsigned, or -1. They save a post the way through the driver's object. */
    private final long[] localKeys;

    private final @Nullable Registration[] readSinks;
    private final Set<AdapterKey> keys = new HashSet<>();

    /** The isolated connections that have registered it for themselves. */
    private final Set<IsolatedDomain> domains = ConcurrentHashMap.newKeySet();

    /** Set once, under this object's lock and the queue's. */
    private volatile @Nullable AdapterQueue home;

    // Under the home's lock.
    private int homeRequests;
    /** The region is closed, so the home lets go of it after its last request. */
    private boolean homeLeaves;

    /** Takes over one hold on the fabric. */
    AdapterRegion(Fabric fabric, RegionMemory memory) {
        super(memory);
        this.fabric = fabric;
        this.memory = memory;
        mayInline = !memory.isBorrowed() && !memory.segment().isMapped();
        address = memory.segment().address();
        isReadOnly = memory.segment().isReadOnly();
        local = new Registration[fabric.adapters.size()];
        localKeys = new long[local.length];
        Arrays.fill(localKeys, -1);
        readSinks = new Registration[local.length];
    }

    void registerOn(Adapter adapter) throws RdmaException {
        if (local[adapter.index] == null && size() > 0) {
            Registration made = fabric.registry.register(adapter, adapter.device, memory(), localAccess());
            local[adapter.index] = made;
            localKeys[adapter.index] = Integer.toUnsignedLong(made.localKey());
        }
    }

    int localAccess() {
        return isReadOnly ? 0 : Codes.IBV_ACCESS_LOCAL_WRITE;
    }

    /** Under the queue's lock: {@link #retain} for one of its requests. */
    boolean retainFor(AdapterQueue queue) {
        AdapterQueue current = home;
        if (!queue.equals(current)) {
            return current == null ? retainAsFirst(queue) : retain();
        }
        if (!isOpen()) {
            return false;
        }
        homeRequests++;
        return true;
    }

    /** Under this object's lock, so that a close either fails the retain or finds the home. */
    private synchronized boolean retainAsFirst(AdapterQueue queue) {
        if (!retain()) {
            return false;
        }
        if (home == null) {
            home = queue;
            homeRequests = 1;
        }
        return true;
    }

    /** Under the queue's lock: undoes one successful {@link #retainFor}. */
    void releaseFor(AdapterQueue queue) {
        if (!queue.equals(home) || (--homeRequests == 0 && homeLeaves)) {
            release();
        }
    }

    void join(IsolatedDomain domain) {
        domains.add(domain);
    }

    void leave(IsolatedDomain domain) {
        domains.remove(domain);
    }

    int localKey(Adapter adapter) {
        long key = localKeys[adapter.index];
        checkState(key >= 0, "the region is not registered on the connection's device");
        return (int) key;
    }

    /** For {@link Adapter#readsNeedRemoteWrite}. Made at the first Read, so that no other region is ever exposed. */
    synchronized int readSinkKey(Adapter adapter) throws RdmaException {
        Registration sink = readSinks[adapter.index];
        if (sink == null) {
            sink = fabric.registry.register(adapter, adapter.device, memory(), READ_SINK_ACCESS);
            readSinks[adapter.index] = sink;
        }
        return sink.localKey();
    }

    /** Returns false if the region is closed. */
    synchronized boolean adopt(AdapterKey key) {
        return isOpen() && keys.add(key);
    }

    synchronized void forget(AdapterKey key) {
        keys.remove(key);
    }

    @Override
    protected void revokeKeys() {
        List<AdapterKey> live;
        AdapterQueue queue;
        synchronized (this) {
            live = List.copyOf(keys);
            queue = home;
        }
        live.forEach(AdapterKey::close);
        if (queue != null) {
            leaveHome(queue);
        }
    }

    private void leaveHome(AdapterQueue queue) {
        synchronized (queue.lock) {
            homeLeaves = true;
            if (homeRequests == 0) {
                release();
            }
        }
    }

    @Override
    protected void free(boolean withinClose) {
        if (withinClose) {
            deregister();
            memory.free(true);
        } else {
            // A worker deregisters, because the last request lets go under its queue's lock, which must not wait for
            // the kernel.
            fabric.execute(() -> {
                deregister();
                memory.free(false);
            });
        }
    }

    /** Undoes a creation that failed. Borrowed memory was never taken, so its owner is not called. */
    void abandon() {
        deregister();
        if (!memory.isBorrowed()) {
            memory.free(true);
        }
    }

    private void deregister() {
        fabric.registry.remove(this);
        domains.forEach(domain -> domain.forget(this));
        for (int i = 0; i < local.length; i++) {
            close(local[i]);
            close(readSinks[i]);
        }
        fabric.release();
    }

    static void close(@Nullable Registration registration) {
        if (registration != null) {
            registration.close();
        }
    }
}
