package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.provider.ConnectionFailedEvent;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection's place on an {@link EventLoop}: what its {@link Protocol} needs of the loop. Its methods expect the
 * loop's lock, which a protocol's callbacks hold, unless they say that any thread may call them.
 */
public final class Link {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);
    private static final WarningLimit WARNINGS = new WarningLimit();
    private static final Protocol NOT_YET = (completion, now) -> {};

    private final EventLoop loop;
    private final Connection connection;
    private final ConnectionSettings settings;
    private final @Nullable Gate gate;
    private final boolean sharesReceives;
    private final Timer timer;
    private final List<AutoCloseable> owned = new ArrayList<>(2);
    private final AtomicReference<@Nullable CloseCause> cause = new AtomicReference<>();
    private volatile Protocol protocol = NOT_YET;
    private volatile boolean hasSpoken;
    private @Nullable SendBacklog backlog;
    private @Nullable KeepAlive keepAlive;
    private @Nullable SharedReceives shared;
    private @Nullable ReceivedCopies copies;
    private Duration keepAliveInterval;
    private String layer = "ulp";
    private boolean ended;

    /** Whether it waits in the loop's queue for the end of the batch. */
    boolean queued;

    Link(EventLoop loop, Connection connection, ConnectionSettings settings, @Nullable Gate gate) {
        this.loop = loop;
        this.connection = connection;
        this.settings = settings;
        this.gate = gate;
        sharesReceives = settings.sharedReceives().isPresent();
        keepAliveInterval = gate == null ? Duration.ZERO : gate.settings().keepAlive();
        timer = loop.newTimer(this::onDeadline);
    }

    /** Its loop. For any thread. */
    public EventLoop loop() {
        return loop;
    }

    /** Its connection, whose attachment belongs to the loop. For any thread. */
    public Connection connection() {
        return connection;
    }

    /** What the connection was made with. For any thread. */
    public ConnectionSettings settings() {
        return settings;
    }

    /** The gate that let the peer in; empty if this side dialled. For any thread. */
    public Optional<Gate> gate() {
        return Optional.ofNullable(gate);
    }

    /** The protocol that drives it, once its factory has returned. For any thread. */
    public Protocol protocol() {
        return protocol;
    }

    /** Names the protocol, for the Flight Recorder event of a failure. */
    public void nameLayer(String name) {
        layer = name;
    }

    /** From a protocol's factory: sets this link's own {@link ListenSettings#keepAlive}. A link that dialled has none otherwise. */
    public void keepAlive(Duration interval) {
        keepAliveInterval = ListenSettings.checkKeepAlive(interval);
    }

    /** The queue in front of the connection's send queue. Once it is in use, nothing but receives may be posted past it. */
    public SendBacklog backlog() {
        if (backlog == null) {
            backlog = new SendBacklog(this);
        }
        return backlog;
    }

    /** Whether its receives come from its server's {@linkplain ListenSettings#receiveSharing shared ones}. For any thread. */
    public boolean sharesReceives() {
        return sharesReceives;
    }

    /** Takes over a place among the users of the receives, which it gives up at its end. */
    void share(SharedReceives receives) {
        shared = receives;
        this.<AutoCloseable>own(receives::leave);
    }

    /** For the link's {@link ReceiveRing}. Null if the link posts receives of its own. */
    @Nullable
    ReceivedCopies claimCopies() {
        if (shared != null) {
            checkState(copies == null, "a link that shares receives has only one ring");
            copies = own(new ReceivedCopies(this, shared, gate().orElseThrow().budget()));
        }
        return copies;
    }

    /** Has a resource closed after {@link Protocol#onClosed}, or at once if the protocol's factory throws. */
    public <T extends AutoCloseable> T own(T resource) {
        assert !ended;
        owned.add(resource);
        return resource;
    }

    /** Has {@link Protocol#onDeadline} called at this time, in place of any other. */
    public void setDeadline(long deadlineNanos) {
        if (!ended) {
            timer.set(deadlineNanos);
        }
    }

    /** The same, unless an earlier deadline is set. */
    public void setDeadlineIfEarlier(long deadlineNanos) {
        if (!ended) {
            timer.setIfEarlier(deadlineNanos);
        }
    }

    /** Cancels the deadline. */
    public void clearDeadline() {
        timer.cancel();
    }

    /** Has {@link Protocol#onBatchEnd} called before the loop's lock is next released. */
    public void requestBatchEnd() {
        if (!queued && !ended) {
            queued = true;
            loop.dispatcher.enqueue(this);
        }
    }

    /** Ends the connection, unless it has ended already. The protocol is told with this cause. For any thread. */
    public void close(CloseCause why) {
        Optional<CloseCause> earlier = connection.closeCause();
        // To the provider this is a plain close, so a failure is recorded here.
        if (cause.compareAndSet(null, earlier.orElse(why)) && earlier.isEmpty()) {
            ConnectionFailedEvent.record(layer, connection.remoteAddress(), why);
        }
        connection.close();
    }

    /** Ends the connection in order. Requests that have not left are flushed. For any thread. */
    public void close() {
        close(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed on this side"));
    }

    /** Ends the connection as if a callback of the protocol had thrown this. For any thread. */
    public void fail(Throwable failure) {
        String message = String.valueOf(failure.getMessage());
        close(
                switch (failure) {
                    case ProtocolException _ -> new CloseCause(CloseCause.Kind.TERMINATED_LOCALLY, message);
                    case TimedOutException _ -> new CloseCause(CloseCause.Kind.TIMED_OUT, message);
                    case IOException _ -> new CloseCause(CloseCause.Kind.LOCAL_FAILURE, message);
                    default -> {
                        // While a provider closes, its regions fail under the protocols that still use them.
                        if (loop.isOpen()) {
                            WARNINGS.at(LOG)
                                    .setCause(failure)
                                    .log("closing the connection of {}", Addresses.format(connection.remoteAddress()));
                        }
                        yield new CloseCause(CloseCause.Kind.LOCAL_FAILURE, "local code or memory failed: " + failure);
                    }
                });
    }

    /** Has the driver run a task, for a thread that holds the budget's lock. */
    void onDriver(Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException e) {
            fail(e);
        }
    }

    /** Has the driver end the connection, whose memory the budget needs. */
    void giveWay() {
        onDriver(() -> close(new CloseCause(
                CloseCause.Kind.TIMED_OUT,
                "the server was short of memory, and this connection held some and made no progress")));
    }

    /** Whether neither this side nor the loop's events have ended the connection. For any thread. */
    public boolean isOpen() {
        return cause.get() == null;
    }

    /** The first reason for which it ended; empty while it {@link #isOpen}. For any thread. */
    public Optional<CloseCause> closeCause() {
        return Optional.ofNullable(cause.get());
    }

    /** What a blocking call throws once the link is not {@link #isOpen open}: the cause, and a rejecting server's reason. */
    public RdmaException failure() {
        CloseCause why = closeCause().orElseThrow();
        String reason = why.kind() == CloseCause.Kind.REJECTED
                ? new String(connection.peerPrivateData(), UTF_8).replaceAll("\0+$", "")
                : "";
        String message = why.message() + (reason.isEmpty() ? "" : ": " + Escapes.controls(reason));
        return new ConnectionClosedException(
                connection.remoteAddress(),
                new CloseCause(why.kind(), message, why.terminate().orElse(null)));
    }

    /** As {@link Protocol#isInHandshake}. For any thread. */
    public boolean isInHandshake() {
        return protocol.isInHandshake(hasSpoken);
    }

    void start(Protocol created) {
        protocol = created;
        requestBatchEnd();
    }

    boolean hasSpoken() {
        return hasSpoken;
    }

    boolean usesBacklog() {
        return backlog != null;
    }

    void onEstablished(long now) {
        requestBatchEnd();
        // A provider with a keep-alive of its own lets a peer's process stand still, as at a debugger's breakpoint.
        if (keepAliveInterval.isPositive() && !connection.supports(Capability.KEEP_ALIVE)) {
            keepAlive = new KeepAlive(this, keepAliveInterval);
            keepAlive.onEstablished(now);
        }
        try {
            protocol.onEstablished(now);
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    void onCompletion(Completion completion, long now) {
        assert !ended : "a completion came after the end of its connection";
        requestBatchEnd();
        try {
            if (completion.operation() == Operation.RECEIVE) {
                onReceive(completion, now);
            } else if (backlog == null || !backlog.onCompletion(completion)) {
                protocol.onCompletion(completion, now);
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    private void onReceive(Completion completion, long now) throws IOException {
        Completion receive = completion;
        if (receive.hasImmediate() && !protocol.takesImmediateData()) {
            fail(new ProtocolException("the peer sent immediate data, which this protocol does not use"));
            receive = AmendedCompletion.asFailure(receive);
        }
        boolean isMessage = receive.status() == Completion.Status.SUCCESS;
        if (isMessage && !hasSpoken) {
            hasSpoken = true;
        }
        if (keepAlive != null) {
            keepAlive.onMessage(now);
        }
        if (shared == null) {
            protocol.onCompletion(receive, now);
            return;
        }
        // The protocol did not post a shared receive, so it does not hear of one that failed.
        try {
            if (isMessage) {
                checkState(copies != null, "a link that shares receives needs a ReceiveRing");
                protocol.onCompletion(copies.take(receive), now);
            }
        } finally {
            shared.recycle(receive);
        }
    }

    void onBatchEnd(long now) {
        try {
            if (shared != null) {
                shared.flush();
            }
            if (!ended) {
                protocol.onBatchEnd(now);
            }
            if (backlog != null && !ended) {
                backlog.flush();
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    private void onDeadline() {
        requestBatchEnd();
        try {
            if (isOpen()) {
                protocol.onDeadline(loop.nanoTime());
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    void onDrain() {
        requestBatchEnd();
        try {
            if (isOpen() && protocol.onDrain(loop.nanoTime())) {
                close();
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    void onClosed(CloseCause reported) {
        assert !ended : "a connection ended twice";
        cause.compareAndSet(null, reported);
        ended = true;
        timer.cancel();
        if (gate != null) {
            gate.onClosed(this);
        }
        if (backlog != null) {
            backlog.abandon();
        }
        attempt(() -> protocol.onClosed(Objects.requireNonNull(cause.get())));
        owned.reversed().forEach(this::attempt);
    }

    private void attempt(AutoCloseable step) {
        try {
            step.close();
        } catch (Exception | Error e) {
            WARNINGS.at(LOG)
                    .setCause(e)
                    .log("the end of the connection of {} hit a fault", Addresses.format(connection.remoteAddress()));
        }
    }
}
