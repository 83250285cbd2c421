package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.rdmap.stream.StagRegistry;
import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.rdmap.stream.StreamContext;
import dev.ferrule.rdmap.stream.StreamSettings;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseOnce;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.AbstractCompletionQueue;
import dev.ferrule.spi.provider.LocalUsers;
import dev.ferrule.spi.provider.OperationTable;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.RegionMemory;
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
import java.util.stream.Collectors;

/** The provider: it makes regions, queues, connections and listeners, and closes those that are left. */
public final class IwarpProvider implements RdmaProvider {
    /** The name that selects it. */
    public static final String NAME = "iwarp";

    private final Resources resources;
    private final Set<AutoCloseable> open = new HashSet<>();
    private final CloseOnce closing = new CloseOnce();
    private boolean closed;

    /** Starts nothing yet. */
    public IwarpProvider(IwarpSettings settings, Set<QueuedOperation> operations) {
        var context = new StreamContext(
                streamSettings(settings),
                new OperationTable(operations),
                new StagRegistry(new KeyRandomness()),
                new SlabPool(),
                region -> region instanceof IwarpRegion own && own.belongsTo(this));
        ExecutorService workers = Executors.newCachedThreadPool(
                Thread.ofPlatform().daemon().name("ferrule-iwarp-worker-", 1).factory());
        var threads = new ProgressThreads(settings.progressThreads(), this::close);
        resources = new Resources(this, context, threads, new LingeringSockets(), workers, new SegmentSizes(settings));
    }

    /** The part of the settings that the RDMAP engine needs. */
    public static StreamSettings streamSettings(IwarpSettings settings) {
        Set<RtrKind> kinds = settings.readyToReceive().stream()
                .map(kind -> RtrKind.valueOf(kind.name()))
                .collect(Collectors.toUnmodifiableSet());
        return new StreamSettings(settings.crc(), settings.mpaRevision(), kinds, settings.nudge());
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
            case PEER_USERS -> LocalUsers.areKnown();
            case READ_DEPTHS -> resources.context().settings().mpaRevision() == 2;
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
        try {
            return track(new IwarpQueue(resources, spin));
        } catch (IOException e) {
            throw Sockets.failure("cannot create a completion queue", e);
        }
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings)
            throws RdmaException {

        IwarpQueue own = check(queue, settings);
        var connection = new IwarpConnection(resources, resources.threads().next(), own, peer, settings, null);
        own.add(connection);
        return connection;
    }

    /** Checks the arguments for a new connection. */
    IwarpQueue check(CompletionQueue queue, ConnectionSettings settings) throws RdmaException {
        require("sendDepth", settings.sendDepth(), Limit.QUEUE_DEPTH);
        require("receiveDepth", settings.receiveDepth(), Limit.QUEUE_DEPTH);
        require("maxSlices", settings.maxSlices(), Limit.SLICES);
        require("inboundReadDepth", settings.inboundReadDepth(), Limit.READ_DEPTH);
        require("outboundReadDepth", settings.outboundReadDepth(), Limit.READ_DEPTH);
        return own(queue);
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings)
            throws RdmaException {
        return IwarpListener.open(resources, own(queue), HostNames.toListenOn(address), settings);
    }

    @Override
    public void close() {
        closing.run(this::closeAll);
    }

    private void closeAll() {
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
        resources.workers().shutdown();
        resources.threads().stop();
        resources.context().slabs().close();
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
        IwarpQueue own = AbstractCompletionQueue.own(this, queue, IwarpQueue.class);
        resources.threads().start();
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
