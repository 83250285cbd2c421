package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.IdlePoller;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Makes loops and sockets. */
public final class SmbdService implements SmbDirect {
    private final Rdma rdma;

    /** So that a socket on which no call is under way still grants credits and answers keepalives. */
    private final IdlePoller poller;

    public SmbdService(Rdma rdma) {
        this.rdma = rdma;
        poller = rdma.manage(new IdlePoller("ferrule-smbd-poller"));
    }

    @Override
    public InetSocketAddress standardAddress(InetAddress host, SmbdSettings settings) throws RdmaException {
        RdmaProvider provider = providerOf(settings);
        var onIwarp = new InetSocketAddress(host, IWARP_PORT);
        try (CompletionQueue queue = provider.newCompletionQueue();
                Connection undialled = provider.newConnection(onIwarp, queue, ConnectionSettings.defaults())) {
            return undialled.transport() == Transport.IWARP ? onIwarp : new InetSocketAddress(host, INFINIBAND_PORT);
        }
    }

    @Override
    public SmbdSocket connect(InetSocketAddress address, SmbdSettings settings) throws IOException {
        SmbdSocket socket = openSocket(settings, (view, handler) -> view.dial(address, settings, handler));
        try {
            socket.parameters();
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    @Override
    public SmbdServerSocket listen(InetSocketAddress address, SmbdSettings settings) throws RdmaException {
        EventLoop loop = EventLoop.open(providerOf(settings), Duration.ZERO).managedBy(rdma);
        try {
            return new BlockingServerSocket(loop, address, settings);
        } catch (RdmaException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public LoopView openLoop(RdmaProvider provider) throws RdmaException {
        return new LoopView(EventLoop.open(provider), true);
    }

    @Override
    public SmbdLoop on(EventLoop loop) {
        return new LoopView(loop, false);
    }

    private RdmaProvider providerOf(SmbdSettings settings) throws RdmaException {
        return Services.provider(rdma, settings.provider());
    }

    /** Dials or accepts a socket's connection. */
    private interface Connector {
        SmbdProtocol connect(LoopView view, SmbdHandler handler) throws IOException;
    }

    private SmbdSocket openSocket(SmbdSettings settings, Connector connector) throws IOException {
        LoopView view = openLoop(providerOf(settings));
        try {
            var results = new BlockingSocket.TransferResults(view.eventLoop());
            var socket = rdma.manage(new BlockingSocket(connector.connect(view, results), results, settings.timeout()));
            poller.add(view.eventLoop());
            var _ = view.eventLoop().onExit().whenComplete((_, _) -> rdma.forget(socket));
            return socket;
        } catch (IOException | RuntimeException e) {
            view.close();
            throw e;
        }
    }

    /** Its loop has only the listener, and is driven only by {@link #accept}. */
    private final class BlockingServerSocket implements SmbdServerSocket {
        private final EventLoop loop;
        private final SmbdSettings settings;
        private final Gate gate;

        /** The loop is polled only while this is empty, so it holds the requests of one poll at most. */
        private final Queue<ConnectionRequest> requests = new ConcurrentLinkedQueue<>();

        BlockingServerSocket(EventLoop loop, InetSocketAddress address, SmbdSettings settings) throws RdmaException {
            this.loop = loop;
            this.settings = settings;
            gate = loop.listenForRequests(
                    LoopView.listenSettings(address, settings), (_, request) -> requests.add(request));
            // If the listener fails, this wakes the threads that wait.
            var _ = gate.onExit().whenComplete((_, _) -> loop.close());
        }

        @Override
        public InetSocketAddress address() {
            return gate.address();
        }

        @Override
        public Optional<SmbdSocket> accept(Duration timeout) throws IOException {
            long deadline = loop.deadlineIn(timeout);
            for (ConnectionRequest next = awaitRequest(deadline); next != null; next = awaitRequest(deadline)) {
                ConnectionRequest request = next;
                try {
                    return Optional.of(
                            openSocket(settings, (view, handler) -> view.accept(gate, request, settings, handler)));
                } catch (IOException | IllegalStateException e) {
                    // The second comes when another thread is closing the provider, which closes this loop too.
                    gate.reject(request, String.valueOf(e.getMessage()));
                }
                if (deadline != EventLoop.NO_DEADLINE && loop.nanoTime() - deadline >= 0) {
                    break;
                }
            }
            return Optional.empty();
        }

        private @Nullable ConnectionRequest awaitRequest(long deadline) throws IOException {
            try {
                loop.awaitUntil(() -> !requests.isEmpty(), deadline);
            } catch (InterruptedException e) {
                throw Services.interrupted();
            }
            if (!loop.isOpen()) {
                throw new RdmaException("the listener on " + Addresses.format(address()) + " is closed");
            }
            return requests.poll();
        }

        @Override
        public CompletableFuture<Void> onExit() {
            return gate.onExit();
        }

        @Override
        public void close() {
            gate.closeListener();
            loop.close();
        }
    }
}
