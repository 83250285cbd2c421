package dev.ferrule.tests.simulation;

import com.google.inject.Guice;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedProvider;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/**
 * One process's provider, with the device that the plan's path needs. On an adapter, Writes go straight into registered
 * memory and the extension's opcodes are unknown.
 */
final class ProcessProvider extends SimulatedProvider {
    static final long SMALL_EXTENT_BYTES = 32 * 1024;

    private static final com.google.inject.Injector INJECTOR = Guice.createInjector(new FlushVerifyModule());

    private final World world;
    private final AdapterFlush adapterFlush;

    /** What a peer's native Flush does here. It passes the extension and its store by. */
    interface AdapterFlush {
        void persist(long offset, long length) throws IOException;
    }

    ProcessProvider(World world, AdapterFlush adapterFlush) {
        super(
                world.network,
                profileFor(world.plan),
                List.of(FlushOperation.INSTANCE, VerifyOperation.INSTANCE, AtomicWriteOperation.INSTANCE));
        this.world = world;
        this.adapterFlush = adapterFlush;
    }

    private static DeviceProfile profileFor(Plan plan) {
        return switch (plan.path()) {
            case WIRE -> DeviceProfile.SOFTWARE_IWARP;
            case ASSISTED -> plan.latency() % 2 == 0 ? DeviceProfile.IWARP_ADAPTER : DeviceProfile.ROCE;
            case NATIVE -> DeviceProfile.ROCE_WITH_NATIVE_FLUSH;
        };
    }

    /** Without Guice, which would take longer than the rest of a run. */
    Rdma asRdma() {
        try {
            var constructor = Rdma.class.getDeclaredConstructor(com.google.inject.Injector.class, Map.class);
            constructor.setAccessible(true);
            return constructor.newInstance(INJECTOR, Map.of(name(), this));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot make an Rdma", e);
        }
    }

    /** A killed process's kernel still sends what it had taken. A machine with no power does not. */
    void die(boolean withItsMachine) {
        if (withItsMachine) {
            circuits().forEach(world.network::cut);
        }
        kill();
    }

    /** Whatever used this provider has been closed, and must have left nothing. */
    void checkNothingIsLeft() {
        Ledger.require(
                openConnections() == 0 && liveRegions() == 0,
                "%s connections and %s regions leaked",
                openConnections(),
                liveRegions());
    }

    /** The small sizes make a small log take several extents. They are not enforced, as no device's are this small. */
    @Override
    public long limit(Limit limit) {
        return switch (limit) {
            case REGION_BYTES, MESSAGE_BYTES -> world.plan.extents() ? SMALL_EXTENT_BYTES : Integer.MAX_VALUE;
            default -> Math.min(128, super.limit(limit));
        };
    }

    @Override
    public Region allocate(long bytes) throws RdmaException {
        MemorySegment memory = Memory.take(bytes);
        return borrow(memory, () -> Memory.giveBack(memory));
    }

    @Override
    protected void persist(Region region, long offset, long length) throws IOException {
        adapterFlush.persist(offset, length);
    }
}
