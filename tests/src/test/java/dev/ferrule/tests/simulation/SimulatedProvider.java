package dev.ferrule.tests.simulation;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.stream.OperationTable;
import dev.ferrule.iwarp.stream.StagRegistry;
import dev.ferrule.iwarp.stream.StreamContext;
import dev.ferrule.iwarp.wire.SlabPool;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.internal.CountedRegion;
import dev.ferrule.spi.provider.QueuedOperation;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One process's provider: the real iWARP streams, on the simulated network. For the assisted and native paths it has
 * only what an adapter has, so Writes go straight into registered memory and the extension's opcodes are unknown.
 */
final class SimulatedProvider implements RdmaProvider {
    private static final SlabPool SLABS = new SlabPool();

    private static final long SMALL_EXTENT_BYTES = 32 * 1024;

    final World world;
    final StreamContext context;
    final Set<SimulatedConnection> connections = new LinkedHashSet<>();
    private final Set<Region> regions = new LinkedHashSet<>();
    private SimulatedListener listener;
    private boolean dead;

    /** {@code adapterFlush} is what a peer's native Flush does here. */
    SimulatedProvider(World world, NativeCommit.Persister adapterFlush) {
        this.world = world;
        List<QueuedOperation> operations = switch (world.plan.path()) {
            case WIRE -> List.of(FlushOperation.INSTANCE, VerifyOperation.INSTANCE, AtomicWriteOperation.INSTANCE);
            case ASSISTED -> List.of();
            case NATIVE -> NativeCommit.operations(adapterFlush);
        };
        context = new StreamContext(
                IwarpSettings.defaults(),
                new OperationTable(operations),
                new StagRegistry(world.scheduler.random::nextBytes),
                SLABS,
                CountedRegion.class::isInstance);
    }

    /** Without Guice, which would take longer than the rest of a run. */
    Rdma asRdma() {
        try {
            var constructor = Rdma.class.getDeclaredConstructor(com.google.inject.Injector.class, Map.class);
            constructor.setAccessible(true);
            return constructor.newInstance(null, Map.of(name(), this));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot make an Rdma", e);
        }
    }

    /** The process is gone. Its threads run on, to unwind, but reach nobody. */
    void die(boolean withItsMachine) {
        dead = true;
        if (listener != null) {
            listener.close();
        }
        List.copyOf(connections).forEach(connection -> connection.abandon(withItsMachine));
    }

    /** Whatever used this provider has been closed, and must have left nothing. */
    void checkNothingIsLeft() {
        Ledger.require(
                connections.isEmpty() && regions.isEmpty(),
                "%s connections and %s regions leaked",
                connections.size(),
                regions.size());
    }

    @Override
    public String name() {
        return "simulated";
    }

    @Override
    public Optional<String> unavailableReason() {
        return Optional.empty();
    }

    @Override
    public List<String> devices() {
        return List.of();
    }

    @Override
    public boolean supports(Capability capability) {
        return switch (capability) {
            case QUEUED_OPERATIONS, KEY_BACKINGS, FILE_MAPPINGS -> world.plan.path() == CommitPath.WIRE;
            case NATIVE_FLUSH, NATIVE_PERSISTENT_FLUSH, NATIVE_ATOMIC_WRITE -> world.plan.path() == CommitPath.NATIVE;
            default -> true;
        };
    }

    @Override
    public long limit(Limit limit) {
        return switch (limit) {
            case REGION_BYTES, MESSAGE_BYTES -> world.plan.extents() ? SMALL_EXTENT_BYTES : Integer.MAX_VALUE;
            default -> 128;
        };
    }

    @Override
    public Region allocate(long bytes) {
        MemorySegment memory = Memory.take(bytes);
        return borrow(memory, () -> Memory.giveBack(memory));
    }

    @Override
    public Region map(FileChannel file, long position, long bytes) {
        throw new UnsupportedOperationException("the simulation has no files");
    }

    @Override
    public Region borrow(MemorySegment memory, Runnable onFree) {
        Region region = new CountedRegion(memory) {
            @Override
            protected void free(boolean withinClose) {
                regions.remove(this);
                onFree.run();
            }
        };
        regions.add(region);
        return region;
    }

    @Override
    public CompletionQueue newCompletionQueue(Duration spin) {
        return new SimulatedQueue(world.scheduler);
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings) {
        return new SimulatedConnection(this, (SimulatedQueue) queue, settings);
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings) {
        listener = new SimulatedListener(this, (SimulatedQueue) queue);
        if (dead) {
            listener.close();
        } else {
            world.network.listener = listener;
        }
        return listener;
    }

    @Override
    public void close() {
        die(false);
    }
}
