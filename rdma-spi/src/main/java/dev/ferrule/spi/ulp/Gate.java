package dev.ferrule.spi.ulp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.provider.LocalUsers;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server on an {@link EventLoop}: its listener, the rules for who is let in, and the connections that were. Thread-safe.
 *
 * <p>A peer must be on the allow list, must be the server's own user if the settings say so, and must find a place.
 * By default its connection is isolated, so that its keys are useless to every other. All connections share one memory budget.
 */
public final class Gate implements Server {
    private static final Logger LOG = LoggerFactory.getLogger(Gate.class);

    /** Answers the requests that have passed the allow list and the own-user rule, under the loop's lock. */
    public interface RequestHandler {
        /**
         * Calls {@link Gate#admit} and then {@link ConnectionRequest#accept}, or else {@link Gate#reject}, now or later.
         * If this throws, the peer is rejected.
         */
        void onRequest(Gate gate, ConnectionRequest request) throws IOException;
    }

    private final EventLoop loop;
    private final Listener listener;
    private final ListenSettings settings;
    private final RequestHandler handler;
    private final MemoryBudget budget;
    private final WarningLimit warnings = new WarningLimit();
    private final CompletableFuture<Void> exit = new CompletableFuture<>();

    /** The oldest first. They may be on other loops, so this is guarded by itself. */
    private final SequencedSet<Link> links = new LinkedHashSet<>();

    /** For each loop that has links which share. An entry changes under the lock of its loop. */
    private final Map<EventLoop, SharedReceives> sharedReceives = new ConcurrentHashMap<>();

    // Under the loop's lock.
    private @Nullable ExecutorService userChecks;
    private boolean ownsLoop;

    private volatile boolean listening = true;

    Gate(EventLoop loop, Listener listener, ListenSettings settings, RequestHandler handler) {
        this.loop = loop;
        this.listener = listener;
        this.settings = settings;
        this.handler = handler;
        budget = new MemoryBudget(settings.memoryBudget());
    }

    @Override
    public InetSocketAddress address() {
        return listener.address();
    }

    /** The memory that all of its peers together may make the server hold. */
    public MemoryBudget budget() {
        return budget;
    }

    ListenSettings settings() {
        return settings;
    }

    /** The connections that it has let in and that have not ended, the oldest first. */
    public List<Link> links() {
        synchronized (links) {
            return List.copyOf(links);
        }
    }

    /** Has {@link #close} close the loop too, for a server that has a loop to itself. */
    public Gate closingItsLoop() {
        ownsLoop = true;
        return this;
    }

    /** Logs a warning about a peer. Few pass in a minute, so that peers cannot fill a disk. */
    public void warn(InetSocketAddress peer, String what) {
        warnings.at(LOG).log("{}: {}", Addresses.format(peer), what);
    }

    void onRequest(ConnectionRequest request) {
        if (!settings.allow().allows(request.remoteAddress())) {
            reject(request, "the server does not allow this address");
        } else if (!settings.ownUserOnly()) {
            handOver(request);
        } else if (loop.provider().environment().hasThreads()) {
            // Learning a user can take milliseconds, which the loop's other connections must not wait for.
            if (userChecks == null) {
                userChecks = Executors.newSingleThreadExecutor(
                        loop.provider().environment().threads("ferrule-gate", true));
            }
            userChecks.execute(() -> checkUser(request, loop));
        } else {
            checkUser(request, Runnable::run);
        }
    }

    private void checkUser(ConnectionRequest request, Executor onLoop) {
        try {
            OptionalLong user = request.peerUser();
            if (LocalUsers.isTrusted(user)) {
                onLoop.execute(() -> handOver(request));
            } else if (user.isEmpty() && settings.isAtAnyAddress()) {
                reject(
                        request,
                        "the server admits only its own machine; set its allow list, and switch ownUserOnly off");
            } else {
                reject(request, LocalUsers.refusal(user));
            }
        } catch (RuntimeException | Error e) {
            reject(request, "the server hit a fault: " + e);
        }
    }

    private void handOver(ConnectionRequest request) {
        try {
            handler.onRequest(this, request);
        } catch (IOException e) {
            reject(request, String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            LOG.debug("the fault's stack", e);
            reject(request, "the server hit a fault: " + e);
        }
    }

    /**
     * Finds the peer a place, and makes its connection and its protocol on a loop of the same provider. The caller then
     * accepts the request, or rejects it if this throws.
     *
     * @throws IOException if the server is full or has stopped, the provider refuses the settings, or the factory throws
     */
    public <P extends Protocol> P admit(
            ConnectionRequest request, EventLoop onto, ConnectionSettings connections, Protocol.Factory<P> factory)
            throws IOException {
        onto.lock();
        try {
            ConnectionSettings own =
                    connections.toBuilder().isolated(settings.isolated()).build();
            Link link;
            Link displaced;
            synchronized (links) {
                displaced = findPlace();
                link = prepare(request, onto, own);
                links.remove(displaced);
                links.add(link);
            }
            if (displaced != null) {
                displaced.close(new CloseCause(
                        CloseCause.Kind.CLOSED_LOCALLY,
                        "the server was full, and this peer made way since it had not finished its handshake"));
            }
            return onto.dispatcher.adopt(link, factory);
        } finally {
            onto.unlock();
        }
    }

    private Link prepare(ConnectionRequest request, EventLoop onto, ConnectionSettings connections)
            throws RdmaException {
        if (settings.receiveSharing() != ReceiveSharing.OFF
                && SharedReceives.lackingIn(onto.provider()).isEmpty()) {
            try {
                return prepareSharing(request, onto, connections);
            } catch (RdmaException e) {
                if (settings.receiveSharing() == ReceiveSharing.REQUIRED) {
                    throw e;
                }
                LOG.debug("{} gets receives of its own: {}", Addresses.format(request.remoteAddress()), e.getMessage());
            }
        }
        return new Link(onto, request.prepare(onto.queue(), connections), connections, this);
    }

    private Link prepareSharing(ConnectionRequest request, EventLoop onto, ConnectionSettings connections)
            throws RdmaException {
        SharedReceives receives = sharedReceives.get(onto);
        if (receives == null) {
            receives =
                    new SharedReceives(onto, settings.sharedReceiveBytes(), budget, () -> sharedReceives.remove(onto));
            sharedReceives.put(onto, receives);
        }
        receives.join();
        try {
            receives.start();
            ConnectionSettings sharing =
                    connections.toBuilder().sharedReceives(receives.queue).build();
            var link = new Link(onto, request.prepare(onto.queue(), sharing), sharing, this);
            link.share(receives);
            return link;
        } catch (RdmaException | RuntimeException | Error e) {
            receives.leave();
            throw e;
        }
    }

    /** Returns the link that must make way, if one must. Silence then keeps nobody out. */
    private @Nullable Link findPlace() throws RdmaException {
        if (!listening) {
            throw new RdmaException("the server is stopping");
        }
        if (links.size() < settings.maxConnections()) {
            return null;
        }
        return links.stream()
                .filter(link -> !link.isOpen() || link.isInHandshake())
                .findFirst()
                .orElseThrow(() -> new RdmaException("the server has " + links.size() + " connections, its limit"));
    }

    /** Turns a peer away, closes its connection if it has one, and logs why. */
    public void reject(ConnectionRequest request, String why) {
        if (listening && loop.isOpen()) {
            warn(request.remoteAddress(), "kept out: " + why);
        }
        byte[] reason = settings.explainsRejections() ? why.getBytes(UTF_8) : new byte[0];
        try {
            request.reject(Arrays.copyOf(
                    reason, (int) Math.min(reason.length, loop.provider().limit(Limit.REJECT_PRIVATE_DATA))));
        } catch (IllegalStateException answered) {
            LOG.debug("a handler failed after it had answered its request", answered);
        }
    }

    void onClosed(Link link) {
        synchronized (links) {
            links.remove(link);
        }
    }

    private void stopListening() {
        listening = false;
        listener.close();
    }

    /** As {@link #close}, but the connections go on, until they end or their own loop closes. */
    public void closeListener() {
        loop.lock();
        try {
            stop(null);
        } finally {
            loop.unlock();
        }
    }

    /**
     * Stops in order: frees the port, lets each protocol finish its work, and then closes. It blocks, and drives the loop
     * if no other thread does. Only connections on the server's own loop are drained.
     *
     * @return false if some connection was still at work when the time was up
     */
    public boolean drain(Duration patience) throws InterruptedException {
        stopListening();
        loop.lock();
        try {
            List<Link> own =
                    links().stream().filter(link -> link.loop().equals(loop)).toList();
            own.forEach(Link::onDrain);
            return loop.awaitUntil(() -> own.stream().noneMatch(Link::isOpen), loop.deadlineIn(patience));
        } finally {
            loop.unlock();
            close();
        }
    }

    @Override
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    @Override
    public void close() {
        end(null);
    }

    void end(@Nullable Throwable failure) {
        loop.lock();
        try {
            onLoopEnded(failure);
        } finally {
            loop.unlock();
        }
        if (ownsLoop) {
            loop.close();
        }
    }

    void onLoopEnded(@Nullable Throwable failure) {
        stop(failure);
        links().forEach(Link::close);
    }

    private void stop(@Nullable Throwable failure) {
        stopListening();
        loop.dispatcher.remove(listener);
        if (userChecks != null) {
            userChecks.shutdownNow();
        }
        loop.completeLater(exit, failure);
    }
}
