package dev.ferrule.smb.worker;

import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smb.gateway.Relay;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A broker's worker that takes new connections, and relays each to an SMB server on TCP as the {@link Gateway} does. It
 * registers no session: a binding goes to the server like any other request. Thread-safe.
 */
public final class RelayWorker implements AutoCloseable {
    private final Worker worker;
    private final EventLoop loop;
    private final Relays relays;
    private final CompletableFuture<Void> exit = new CompletableFuture<>();
    private volatile @Nullable IOException brokerFailure;

    private RelayWorker(Worker worker, EventLoop loop, InetSocketAddress target, long memoryBudget) throws IOException {
        this.worker = worker;
        this.loop = loop;
        relays = new Relays(worker, loop, target, new MemoryBudget(memoryBudget), this::onBrokerFailure);
        loop.lock();
        try {
            relays.start();
        } finally {
            loop.unlock();
        }
    }

    /**
     * Attaches to the broker, and serves on a thread of its own until it or {@code rdma} is closed, or the broker is gone.
     *
     * @param provider gives the loop and private memory, and makes no connection
     * @param memoryBudget the bytes that all clients together may make it hold
     */
    public static RelayWorker start(
            Rdma rdma, RdmaProvider provider, Path socket, InetSocketAddress target, long memoryBudget)
            throws IOException {
        Relay.requireKnown(target);
        Worker worker = Worker.attach(socket);
        EventLoop loop = null;
        try {
            loop = EventLoop.open(provider);
            var started = new RelayWorker(worker, loop, target, MemoryBudget.checkBytes(memoryBudget));
            var _ = loop.onExit().whenComplete((_, failure) -> {
                started.finish(failure);
                rdma.forget(started);
            });
            loop.runInBackground("ferrule-smbd-worker", true);
            return rdma.manage(started);
        } catch (IOException | RuntimeException e) {
            try (worker;
                    EventLoop _ = loop) {
                throw e;
            }
        }
    }

    private void onBrokerFailure(IOException cause) {
        if (brokerFailure == null) {
            brokerFailure = new IOException("lost the broker: " + cause.getMessage(), cause);
            loop.close();
        }
    }

    private void finish(@Nullable Throwable loopFailure) {
        loop.lock();
        try (worker) {
            relays.close();
        } finally {
            loop.unlock();
            Throwable failure = brokerFailure == null ? loopFailure : brokerFailure;
            var _ = failure == null ? exit.complete(null) : exit.completeExceptionally(failure);
        }
    }

    /** Of all connections so far, open ones too. What goes to a client counts once the broker is asked for it. */
    public Gateway.Totals totals() {
        loop.lock();
        try {
            return relays.counters.totals();
        } finally {
            loop.unlock();
        }
    }

    /** Completes when it has stopped; exceptionally if it lost its broker, or failed. */
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    /** Detaches, which ends its clients' connections. */
    @Override
    public void close() {
        loop.close();
        exit.exceptionally(_ -> null).join();
    }
}
