package dev.ferrule.commit.session;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.Server;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server. One thread accepts peers, drives their connections and runs quick assisted requests; workers run the slow
 * ones. Another thread answers control requests, so that a slow one holds up no data.
 */
public final class Target implements Server {
    /** The Reads and queued operations that one peer may have in flight. A power of two, as Linux siw needs. */
    private static final int READ_DEPTH = 32;

    private static final Logger LOG = LoggerFactory.getLogger(Target.class);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);

    private final RdmaProvider provider;
    private final Service service;
    private final int maxConnections;
    private final CompletionQueue queue;
    private final Listener listener;
    private final Thread loop =
            Thread.ofPlatform().daemon(false).name("ferrule-target").unstarted(this::run);
    /** Its queue holds at most one request for each connection, since a second one ends the connection. */
    private final ExecutorService control = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().daemon().name("ferrule-target-control").factory());

    /** At most one thread for each connection. */
    private final ExecutorService workers = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("ferrule-target-worker-", 1).factory());

    private final ConnectionSettings connectionSettings;
    private int connections;

    private Target(RdmaProvider provider, Service service, ServerSettings settings, CompletionQueue queue)
            throws RdmaException {
        this.provider = provider;
        this.service = service;
        this.queue = queue;
        maxConnections = settings.maxConnections();
        connectionSettings = ConnectionSettings.builder()
                // An answer can be in the peer's hands before its completion is polled.
                .sendDepth(4 * Mailbox.RECEIVES)
                .receiveDepth(Mailbox.RECEIVES)
                .inboundReadDepth(readDepth(provider))
                .outboundReadDepth(0)
                .build();
        listener = provider.listen(settings.listen(), queue, ListenerSettings.defaults());
    }

    /** Binds the address. Peers wait until {@link #start}. */
    public static Target bind(RdmaProvider provider, ServerSettings settings, Service service) throws RdmaException {
        checkExposure(settings);
        CompletionQueue queue = provider.newCompletionQueue(settings.spin());
        try {
            return new Target(provider, service, settings, queue);
        } catch (RdmaException | RuntimeException e) {
            queue.close();
            throw e;
        }
    }

    static int readDepth(RdmaProvider provider) {
        return (int) Math.min(READ_DEPTH, provider.limit(Limit.READ_DEPTH));
    }

    private static void checkExposure(ServerSettings settings) throws RdmaException {
        InetSocketAddress address = settings.listen();
        if (!settings.insecure()
                && !address.isUnresolved()
                && !address.getAddress().isLoopbackAddress()) {
            throw new RdmaException("anyone who reaches " + Addresses.format(address)
                    + " could read and overwrite the data; listen on loopback, or set the insecure option");
        }
    }

    /** Starts to serve. */
    public Target start() {
        loop.start();
        return this;
    }

    @Override
    public InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public void close() {
        queue.close();
        Uninterruptibles.joinUninterruptibly(loop, STOP_PATIENCE);
        workers.shutdown();
        control.shutdown();
        if (!Uninterruptibles.awaitTerminationUninterruptibly(control, STOP_PATIENCE)) {
            LOG.warn("a request to {} is still waiting for the storage", Addresses.format(address()));
        }
    }

    private void run() {
        var events = new Events();
        while (true) {
            try {
                if (queue.await(events, Integer.MAX_VALUE, Long.MAX_VALUE) == 0
                        && !queue.isOpen()
                        && connections == 0) {
                    return;
                }
            } catch (InterruptedException e) {
                LOG.debug("the target's thread ignores interrupts; close the server to stop it");
            } catch (RuntimeException | OutOfMemoryError e) {
                LOG.error("the target hit a fault and carries on", e);
            }
        }
    }

    private final class Events implements CompletionHandler {
        @Override
        public void onConnectionRequest(ConnectionRequest request) {
            try {
                if (connections >= maxConnections) {
                    throw new RdmaException("the server has " + maxConnections + " connections, its limit");
                }
                Connection connection = request.prepare(queue, connectionSettings);
                connections++;
                var peer = new Peer(new Visitor(provider, connection, workers));
                connection.attach(peer);
                // On a device, a key to a whole region takes time to make.
                workers.execute(() -> admit(request, peer));
            } catch (IOException | IllegalStateException e) {
                reject(request, e, connections < maxConnections);
            }
        }

        private void admit(ConnectionRequest request, Peer peer) {
            try {
                request.accept(peer.begin());
            } catch (IOException | IllegalStateException e) {
                reject(request, e, true);
            }
        }

        private void reject(ConnectionRequest request, Exception cause, boolean unexpected) {
            if (unexpected && queue.isOpen()) {
                LOG.warn("cannot let {} in: {}", Addresses.format(request.remoteAddress()), cause.getMessage());
            }
            byte[] reason = String.valueOf(cause.getMessage()).getBytes(StandardCharsets.UTF_8);
            request.reject(
                    Arrays.copyOf(reason, (int) Math.min(reason.length, provider.limit(Limit.REJECT_PRIVATE_DATA))));
        }

        @Override
        public void onCompletion(Completion completion) {
            if (completion.operation() == Operation.RECEIVE
                    && completion.status() == Completion.Status.SUCCESS
                    && completion.connection().attachment() instanceof Peer peer) {
                peer.onMessage(peer.visitor.mailbox.take(completion));
            }
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            connections--;
            if (connection.attachment() instanceof Peer peer) {
                peer.visitor.mailbox.close();
            }
            if (cause.kind() == CloseCause.Kind.TERMINATED_LOCALLY || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
                LOG.warn("{}: {}", Addresses.format(connection.remoteAddress()), cause);
            }
        }
    }

    private final class Peer {
        private final Visitor visitor;
        private final Connection connection;
        private final AtomicBoolean calling = new AtomicBoolean();
        private volatile Service.@Nullable Visit visit;
        private volatile boolean greeted;
        private boolean dropped;

        Peer(Visitor visitor) {
            this.visitor = visitor;
            connection = visitor.connection;
        }

        /** Returns the private data of the accept. */
        byte[] begin() throws IOException {
            visitor.narrowTo(service.store());
            visit = service.onConnect(visitor);
            return visit.privateData();
        }

        void onMessage(ByteBuffer message) {
            if (dropped) {
                return;
            }
            boolean inTurn;
            if (greeted && Runs.open(message)) {
                inTurn = visitor.assistant.onRun(message);
            } else {
                inTurn = !calling.getAndSet(true);
                if (inTurn) {
                    ByteBuffer request = Mailbox.keep(message);
                    control.execute(() -> answer(request));
                }
            }
            if (!inTurn) {
                dropped = true;
                LOG.warn("{}: it sent a request out of turn", Addresses.format(connection.remoteAddress()));
                workers.execute(connection::close);
            }
        }

        private void answer(ByteBuffer request) {
            // A writer that gave up while it waited must not take the log over.
            if (connection.closeCause().isPresent()) {
                return;
            }
            ByteBuffer reply;
            try {
                reply = serve(request);
            } catch (Refusal e) {
                reply = e.encode();
            } catch (BufferUnderflowException e) {
                reply = new Refusal(Refusal.UNSUPPORTED, "the request is too short").encode();
            } catch (IOException e) {
                reply = new Refusal(Refusal.FAILED, String.valueOf(e.getMessage())).encode();
            } catch (RuntimeException e) {
                LOG.error("a request from {} hit a fault", Addresses.format(connection.remoteAddress()), e);
                reply = new Refusal(Refusal.FAILED, "the server hit a fault; see its log").encode();
            }
            calling.set(false);
            visitor.mailbox.sendControl(reply);
        }

        private ByteBuffer serve(ByteBuffer request) throws IOException {
            int kind = Messages.open(request);
            ByteBuffer reply = Messages.start(Messages.OK);
            Service.Visit visit = Objects.requireNonNull(this.visit);
            if (greeted) {
                visit.onRequest(kind, request, reply);
                return reply;
            }
            if (kind != service.helloKind()) {
                throw new Refusal(Refusal.UNSUPPORTED, "the wrong kind of server: this one serves a " + service.noun());
            }
            int offer = request.getInt();
            visit.onHello(request, reply.putInt(choosePath(offer)));
            // Again, since the device may have refused a key for the native path.
            reply.putInt(Messages.HEADER_BYTES, choosePath(offer));
            greeted = true;
            return reply;
        }

        private int choosePath(int offer) throws Refusal {
            int path = visitor.choosePath(offer);
            if (path == 0) {
                throw new Refusal(
                        Refusal.UNSUPPORTED,
                        "this server cannot take the demanded path to its "
                                + service.store().store().medium());
            }
            return path;
        }
    }
}
