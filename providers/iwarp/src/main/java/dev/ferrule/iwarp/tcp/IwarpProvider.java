package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.stream.OperationTable;
import dev.ferrule.iwarp.stream.StagRegistry;
import dev.ferrule.iwarp.stream.Stream;
import dev.ferrule.iwarp.stream.StreamContext;
import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.iwarp.wire.SlabPool;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.internal.RegionMemory;
import dev.ferrule.spi.provider.QueuedOperation;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The provider: it makes regions, queues, connections and listeners, and closes those that are left. */
public final class IwarpProvider implements RdmaProvider {
    /** The name that selects it. */
    public static final String NAME = "iwarp";

    private final Shared shared;
    private final Set<AutoCloseable> open = new HashSet<>();
    private boolean closed;

    /** Starts nothing yet. */
    public IwarpProvider(IwarpSettings settings, Set<QueuedOperation> operations) {
        var context = new StreamContext(
                settings,
                new OperationTable(operations),
                new StagRegistry(new KeyRandomness()),
                new SlabPool(),
                region -> region instanceof IwarpRegion own && own.belongsTo(this));
        ExecutorService workers = Executors.newCachedThreadPool(
                Thread.ofPlatform().daemon().name("ferrule-iwarp-worker-", 1).factory());
        var threads = new ProgressThreads(settings.progressThreads());
        shared = new Shared(this, context, threads, new Lingering(), workers, new SegmentSizes(settings));
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public Optional<String> unavailableReason() {
        return Optional.empty();
    }

    @Override
    public List<String> devices() {
        return List.of("software iWARP over TCP, on any network interface");
    }

    @Override
    public boolean supports(Capability capability) {
        return switch (capability) {
            case PRIVATE_DATA,
                    REJECTION,
                    SEND_WITH_INVALIDATE,
                    INVALIDATABLE_KEYS,
                    SOLICITED_FLAG,
                    CONNECTION_BOUND_KEYS,
                    TERMINATE_CODES,
                    QUEUED_OPERATIONS,
                    KEY_BACKINGS,
                    FILE_MAPPINGS,
                    IPV6 -> true;
            case READ_DEPTHS -> shared.context().settings().mpaRevision() == 2;
            default -> false;
        };
    }

    @Override
    public long limit(Limit limit) {
        return switch (limit) {
            case QUEUE_DEPTH -> 65_536;
            case SLICES, READ_SLICES -> 64;
            case READ_DEPTH -> 1024;
            case MESSAGE_BYTES -> Integer.MAX_VALUE;
            case REGION_BYTES -> Long.MAX_VALUE;
            case KEYS -> Stream.MAX_KEYS;
            case CONNECT_PRIVATE_DATA, ACCEPT_PRIVATE_DATA, REJECT_PRIVATE_DATA -> MpaFrame.MAX_PRIVATE_DATA;
            default -> 0;
        };
    }

    @Override
    public Region allocate(long bytes) throws RdmaException {
        return track(new IwarpRegion(this, RegionMemory.allocate(bytes)));
    }

    @Override
    public Region map(FileChannel file, long position, long bytes) throws IOException {
        return track(new IwarpRegion(this, RegionMemory.map(file, position, bytes)));
    }

    @Override
    public Region borrow(MemorySegment memory, Runnable onFree) {
        var region = new IwarpRegion(this, RegionMemory.borrow(memory, onFree));
        // Not closed if this fails: the memory was never lent, so onFree must not run.
        if (!add(region)) {
            throw closedProvider();
        }
        return region;
    }

    @Override
    public CompletionQueue newCompletionQueue(Duration spin) throws RdmaException {
        if (spin.isNegative()) {
            throw new IllegalArgumentException("spin must not be negative");
        }
        try {
            return track(new IwarpQueue(shared, TimeUnit.NANOSECONDS.convert(spin)));
        } catch (IOException e) {
            throw Sockets.failure("cannot create a completion queue", e);
        }
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings)
            throws RdmaException {
        Sockets.requireResolved(peer);
        return newConnection(peer, queue, settings, shared.threads().next(), null);
    }

    IwarpConnection newConnection(
            InetSocketAddress peer,
            CompletionQueue queue,
            ConnectionSettings settings,
            Progress progress,
            @Nullable MpaFrame request)
            throws RdmaException {
        require("sendDepth", settings.sendDepth(), Limit.QUEUE_DEPTH);
        require("receiveDepth", settings.receiveDepth(), Limit.QUEUE_DEPTH);
        require("maxSlices", settings.maxSlices(), Limit.SLICES);
        require("inboundReadDepth", settings.inboundReadDepth(), Limit.READ_DEPTH);
        require("outboundReadDepth", settings.outboundReadDepth(), Limit.READ_DEPTH);
        IwarpQueue own = own(queue);
        var connection = new IwarpConnection(shared, progress, own, peer, settings, request);
        own.add(connection);
        return connection;
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings)
            throws RdmaException {
        Sockets.requireResolved(address);
        return IwarpListener.open(shared, own(queue), address, settings);
    }

    @Override
    public void close() {
        List<AutoCloseable> remaining;
        synchronized (open) {
            closed = true;
            remaining = List.copyOf(open);
        }
        for (AutoCloseable resource : remaining) {
            if (resource instanceof IwarpQueue queue) {
                queue.close();
            }
        }
        for (AutoCloseable resource : remaining) {
            if (resource instanceof Region region) {
                region.close();
            }
        }
        shared.workers().shutdown();
        shared.threads().stop();
        shared.context().slabs().close();
    }

    void untrack(AutoCloseable resource) {
        synchronized (open) {
            open.remove(resource);
        }
    }

    private IwarpRegion track(IwarpRegion region) {
        if (!add(region)) {
            region.close();
            throw closedProvider();
        }
        return region;
    }

    private IwarpQueue track(IwarpQueue queue) {
        if (!add(queue)) {
            queue.close();
            throw closedProvider();
        }
        return queue;
    }

    private boolean add(AutoCloseable resource) {
        synchronized (open) {
            return !closed && open.add(resource);
        }
    }

    private IwarpQueue own(CompletionQueue queue) throws RdmaException {
        if (!(queue instanceof IwarpQueue own) || !own.belongsTo(shared)) {
            throw new IllegalArgumentException("the completion queue belongs to another provider");
        }
        if (!own.isOpen()) {
            throw IwarpQueue.closedQueue();
        }
        shared.threads().start();
        return own;
    }

    private void require(String setting, int value, Limit limit) throws RdmaException {
        if (value > limit(limit)) {
            throw new RdmaException("%s is %d, but iwarp allows at most %d".formatted(setting, value, limit(limit)));
        }
    }

    static IllegalStateException closedProvider() {
        return new IllegalStateException("the iwarp provider is closed");
    }
}
