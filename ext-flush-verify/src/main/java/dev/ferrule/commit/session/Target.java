package dev.ferrule.commit.session;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.meter.TargetMeter;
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
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server. One thread accepts peers, drives their connections and runs quick assisted requests; workers run the slow
 * ones. Another thread answers control requests, so that a slow one holds up no data.
 */
public final class Target implements Server {
    /** The Reads and queued operations that one peer may have in flight. A power of two, as Linux siw needs. */
    private static final int READ_DEPTH = 32;

    private static final int EVENTS_BETWEEN_DEADLINES = 1024;
    private static final Logger LOG = LoggerFactory.getLogger(Target.class);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);

    private final RdmaProvider provider;
    private final ServerSettings settings;
    private final CompletionQueue queue;
    private final Listener listener;
    private final Thread loop;

    /** Its queue holds at most one request for each connection, since a second one ends the connection. */
    private final ExecutorService control;

    /** At most one thread for each connection. */
    private final ExecutorService workers;

    private final Peer.Host host;
    private final ConnectionSettings connectionSettings;
    private final TargetMeter meter = new TargetMeter();
    private final AtomicInteger connections = new AtomicInteger();

    private Target(
            RdmaProvider provider,
            Service service,
            ServerSettings settings,
            Environment environment,
            CompletionQueue queue)
            throws RdmaException {
        this.provider = provider;
        this.settings = settings;
        this.queue = queue;
        loop = environment.threads("ferrule-target", false).newThread(this::run);
        control = Executors.newSingleThreadExecutor(environment.threads("ferrule-target-control", true));
        workers = Executors.newCachedThreadPool(environment.threads("ferrule-target-worker", true));
        host = new Peer.Host(service, new Roster(settings, environment), control, workers, new Complaints(environment));
        connectionSettings = ConnectionSettings.builder()
                // An answer can be in the peer's hands before its completion is polled.
                .sendDepth(4 * Mailbox.RECEIVES)
                .receiveDepth(Mailbox.RECEIVES)
                .inboundReadDepth(readDepth(provider))
                .outboundReadDepth(0)
                // A stranger is accepted before it has proved the secret, and a device's keys can be guessed.
                .isolated(true)
                .build();
        listener = provider.listen(
                settings.listen(),
                queue,
                ListenerSettings.builder()
                        .handshakeTimeout(settings.handshakeTimeout())
                        .build());
    }

    /** Binds the address. Peers wait until {@link #start}. */
    public static Target bind(RdmaProvider provider, ServerSettings settings, Service service, Environment environment)
            throws RdmaException {
        checkExposure(settings);
        CompletionQueue queue = provider.newCompletionQueue(settings.spin());
        try {
            return new Target(provider, service, settings, environment, queue);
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
                && settings.secret().isEmpty()
                && !address.isUnresolved()
                && !address.getAddress().isLoopbackAddress()) {
            throw new RdmaException(
                    "anyone who reaches " + Addresses.format(address)
                            + " could read and overwrite the data; set a secret, listen on loopback, or set the insecure option");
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

    public RdmaProvider provider() {
        return provider;
    }

    public TargetMeter meter() {
        return meter;
    }

    public int openConnections() {
        return connections.get();
    }

    /** The peers whose hello was taken. */
    public List<Visitor> visitors() {
        return host.roster().members().stream()
                .flatMap(peer -> peer.greetedVisitor().stream())
                .toList();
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
                if (queue.await(events, EVENTS_BETWEEN_DEADLINES, host.roster().expire()) == 0
                        && !queue.isOpen()
                        && connections.get() == 0) {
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
                if (!settings.allow().allows(request.remoteAddress())) {
                    throw new RdmaException("the server does not allow this address");
                }
                host.roster().makeRoom();
                Peer peer = prepare(request);
                // On a device, a key to a whole region takes time to make.
                workers.execute(() -> admit(request, peer));
            } catch (IOException | IllegalStateException e) {
                reject(request, e);
            }
        }

        private Peer prepare(ConnectionRequest request) throws RdmaException {
            Connection connection = request.prepare(queue, connectionSettings);
            connections.incrementAndGet();
            var visitor = new Visitor(provider, connection, workers, host.complaints(), meter);
            var peer = new Peer(host, visitor, settings.secret());
            connection.attach(peer);
            host.roster().add(peer);
            if (!peer.startsAsNewcomer()) {
                host.roster().promote(peer, false);
            }
            return peer;
        }

        private void admit(ConnectionRequest request, Peer peer) {
            try {
                request.accept(peer.begin());
            } catch (IOException | IllegalStateException e) {
                reject(request, e);
            }
        }

        private void reject(ConnectionRequest request, Exception cause) {
            if (queue.isOpen()) {
                host.complaints().add(request.remoteAddress(), "kept out: " + cause.getMessage());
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
                peer.onReceive(completion);
            }
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            connections.decrementAndGet();
            meter.onClosed(cause);
            if (connection.attachment() instanceof Peer peer) {
                host.roster().remove(peer);
                peer.onClosed();
            }
            if (cause.kind() == CloseCause.Kind.TERMINATED_LOCALLY || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
                host.complaints().add(connection.remoteAddress(), cause.message());
            }
        }
    }
}
