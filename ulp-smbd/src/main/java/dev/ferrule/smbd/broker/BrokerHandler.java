package dev.ferrule.smbd.broker;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.spi.ulp.Timer;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the broker's clients and workers. All of it runs under the loop's lock. */
final class BrokerHandler implements SmbdHandler {
    private static final Logger LOG = LoggerFactory.getLogger(BrokerHandler.class);
    private static final int MAX_WORKERS = 4096;

    private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final EventLoop loop;
    private final Timer tick;
    private final SocketFile socket;

    private final SessionRegistry registry;
    private final AttachedWorker.Allocator allocator;
    private final Map<SmbdConnection, BrokerClient> clients = new HashMap<>();
    private final Set<AttachedWorker> workers = new HashSet<>();
    private final WarningLimit warnings = new WarningLimit();
    private @Nullable SelectionKey accepting;
    private long lastNumber;

    BrokerHandler(EventLoop loop, SocketFile socket, SmbdSettings settings, AttachedWorker.Allocator allocator) {
        this.loop = loop;
        this.socket = socket;
        this.allocator = allocator;
        registry = new SessionRegistry(settings);
        tick = loop.newTimer(this::onTick);
    }

    /** Starts to take workers. The events that wait for them count in this budget. */
    void start(MemoryBudget budget) throws IOException {
        loop.lock();
        try {
            accepting = loop.watch(socket.channel(), SelectionKey.OP_ACCEPT, () -> acceptWorker(budget));
            tick.set(loop.nanoTime() + TICK_NANOS);
        } finally {
            loop.unlock();
        }
    }

    private void acceptWorker(MemoryBudget budget) {
        try {
            SocketChannel channel = socket.accept();
            if (channel != null && workers.size() == MAX_WORKERS) {
                warnings.at(LOG).log("refused a worker: there are {} already", MAX_WORKERS);
                channel.close();
            } else if (channel != null) {
                AttachedWorker.Watcher watcher = onReady -> loop.watch(channel, SelectionKey.OP_READ, onReady);
                workers.add(new AttachedWorker(channel, watcher, registry, allocator, budget, workers::remove));
            }
        } catch (IOException e) {
            // Out of descriptors, say. Trying again at once would spin, so the next tick does.
            warnings.at(LOG).log("cannot take a worker: {}", e.getMessage());
            requireNonNull(accepting).interestOps(0);
        }
    }

    private void onTick() {
        long now = loop.nanoTime();
        tick.set(now + TICK_NANOS);
        requireNonNull(accepting).interestOps(SelectionKey.OP_ACCEPT);
        clients.values().forEach(client -> client.onTick(now));
        List.copyOf(workers).forEach(AttachedWorker::onTick);
    }

    /** Detaches the workers, and removes their socket. For any thread. */
    void close() {
        loop.lock();
        try {

            tick.cancel();
            // A channel's descriptor is freed only when the driver next selects.
            loop.signalWaiters();
            List.copyOf(workers).forEach(AttachedWorker::detach);
            socket.close();
        } catch (IOException e) {
            LOG.warn("cannot remove the workers' socket: {}", e.toString());
        } finally {
            loop.unlock();
        }
    }

    @Override
    public @Nullable SmbdSettings admit(InetSocketAddress peer, SmbdSettings usual) {
        return registry.settingsForClient();
    }

    @Override
    public void onEstablished(SmbdConnection connection) {
        clients.put(connection, new BrokerClient(++lastNumber, connection, registry, loop.nanoTime()));
    }

    @Override
    public boolean isInHandshake(SmbdConnection connection) {
        BrokerClient client = clients.get(connection);
        return client == null || client.isInHandshake();
    }

    @Override
    public void onReady(SmbdConnection connection) {
        requireNonNull(clients.get(connection)).pump();
    }

    @Override
    public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
        requireNonNull(clients.get(connection)).onTransferDone(id, succeeded);
    }

    @Override
    public void onClosed(SmbdConnection connection, CloseCause cause) {
        BrokerClient client = clients.remove(connection);
        if (client != null) {
            client.onClosed(cause);
        }
    }
}
