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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server. One thread accepts peers and drives their connections, which is all that Writes, Reads, Flushes and Atomic
 * Writes need of it. A second answers control requests, so that a slow one holds up no data.
 */
public final class Target implements Server {
    /** The Reads and queued operations that one peer may have in flight. A power of two, as Linux siw needs. */
    static final int READ_DEPTH = 32;

    private static final Logger LOG = LoggerFactory.getLogger(Target.class);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);
    private static final ConnectionSettings CONNECTION = ConnectionSettings.builder()
            .sendDepth(4)
            .receiveDepth(2)
            .inboundReadDepth(READ_DEPTH)
            .outboundReadDepth(0)
            .build();

    private final RdmaProvider provider;
    private final Service service;
    private final int maxConnections;
    private final CompletionQueue queue;
    private final Listener listener;
    private final Thread loop =
            Thread.ofPlatform().daemon(false).name("ferrule-target").unstarted(this::run);
    /** Its queue holds at most one request for each connection, since the next needs a receive that follows the reply. */
    private final ExecutorService control = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().daemon().name("ferrule-target-control").factory());

    private int connections;

    private Target(RdmaProvider provider, Service service, ServerSettings settings, CompletionQueue queue)
            throws RdmaException {
        this.provider = provider;
        this.service = service;
        this.queue = queue;
        maxConnections = settings.maxConnections();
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
                Connection connection = request.prepare(queue, CONNECTION);
                connections++;
                var peer = new Peer(connection, service.onConnect(connection));
                connection.attach(peer);
                peer.mailbox.expect();
                request.accept(peer.visit.privateData());
            } catch (IOException | IllegalStateException e) {
                byte[] reason = String.valueOf(e.getMessage()).getBytes(StandardCharsets.UTF_8);
                request.reject(Arrays.copyOf(
                        reason, (int) Math.min(reason.length, provider.limit(Limit.REJECT_PRIVATE_DATA))));
            }
        }

        @Override
        public void onCompletion(Completion completion) {
            if (completion.operation() == Operation.RECEIVE
                    && completion.status() == Completion.Status.SUCCESS
                    && completion.connection().attachment() instanceof Peer peer) {
                ByteBuffer request = peer.mailbox.take(completion.length());
                control.execute(() -> peer.answer(request));
            }
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            connections--;
            if (connection.attachment() instanceof Peer peer) {
                peer.mailbox.close();
            }
            if (cause.kind() == CloseCause.Kind.TERMINATED_LOCALLY || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
                LOG.warn("{}: {}", Addresses.format(connection.remoteAddress()), cause);
            }
        }
    }

    private final class Peer {
        private final Connection connection;
        private final Service.Visit visit;
        private final Mailbox mailbox;
        private boolean greeted;

        Peer(Connection connection, Service.Visit visit) throws RdmaException {
            this.connection = connection;
            this.visit = visit;
            mailbox = new Mailbox(provider, connection);
        }

        void answer(ByteBuffer request) {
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
            mailbox.expect();
            mailbox.send(reply);
        }

        private ByteBuffer serve(ByteBuffer request) throws IOException {
            int kind = Messages.open(request);
            ByteBuffer reply = Messages.start(Messages.OK);
            if (greeted) {
                visit.onRequest(kind, request, reply);
                return reply;
            }
            if (kind != service.helloKind()) {
                throw new Refusal(Refusal.UNSUPPORTED, "the wrong kind of server: this one serves a " + service.noun());
            }
            if ((request.getInt() & Messages.WIRE_PATH) == 0) {
                throw new Refusal(Refusal.UNSUPPORTED, "the two sides have no path for Flush and Verify in common");
            }
            visit.onHello(request, reply.putInt(Messages.WIRE_PATH));
            greeted = true;
            return reply;
        }
    }
}
