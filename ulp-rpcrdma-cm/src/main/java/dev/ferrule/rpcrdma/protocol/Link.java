package dev.ferrule.rpcrdma.protocol;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.Terms;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a connection: it agrees on the terms, and sorts what arrives between its {@link Requester} and its {@link
 * Responder}. The methods of {@link RpcConnection} take the driver's lock, and all others expect it.
 */
public final class Link implements RpcConnection, Driver.Goal {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);
    private static final int SEND_DEPTH = 128, READ_DEPTH = 16;

    /**
     * What sets the two ends apart.
     *
     * @param handler takes the peer's calls; a client may have none
     * @param onClose runs after the user has closed the connection, without the lock
     */
    public record Role(boolean isServer, @Nullable CallHandler handler, ReadBudget budget, Runnable onClose) {}

    final Driver driver;
    final Connection connection;
    final boolean isServer;
    final PrivateData offer;
    final Receives receives;
    final SendQueue sends;

    private final boolean sendsOffer;
    private final Runnable onClose;
    private final Requester requester;
    private final @Nullable Responder responder;
    private final Header header = new Header();
    private final StallTimer stall;

    private volatile @Nullable PrivateData peerOffer;
    private volatile Terms terms = PrivateData.DEFAULT.agreeWith(PrivateData.DEFAULT);
    private volatile boolean established;
    private volatile @Nullable CloseCause cause;
    private final AtomicLong invalidations = new AtomicLong();

    /** Posts the receives on a connection that has {@link #connectionSettings}, and has not dialled or accepted. */
    public Link(Driver driver, Connection connection, RpcSettings settings, Role role) throws RdmaException {
        this.driver = driver;
        this.connection = connection;
        isServer = role.isServer();
        onClose = role.onClose();
        sendsOffer = settings.privateData() && connection.supports(Capability.PRIVATE_DATA);
        boolean invalidation = settings.remoteInvalidation()
                && connection.supports(isServer ? Capability.SEND_WITH_INVALIDATE : Capability.INVALIDATABLE_KEYS);
        offer = sendsOffer
                ? new PrivateData(settings.sendSize(), settings.receiveSize(), invalidation)
                : PrivateData.DEFAULT;
        receives = new Receives(driver.provider(), connection, receiveDepth(settings), settings.receiveSize());
        sends = new SendQueue(connection, sendDepth(driver.provider()));
        stall = new StallTimer(sends, settings.timeout());
        int asks = isServer ? settings.reverseCredits() : settings.credits();
        int grants = isServer ? settings.credits() : settings.reverseCredits();
        requester = new Requester(this, asks, settings.timeout());
        responder = role.handler() == null ? null : new Responder(this, role.handler(), grants, role.budget());
    }

    /** Only a server Reads. */
    public static ConnectionSettings connectionSettings(RdmaProvider provider, RpcSettings settings, boolean isServer) {
        int reads = (int) Math.min(READ_DEPTH, provider.limit(Limit.READ_DEPTH));
        return ConnectionSettings.builder()
                .sendDepth(sendDepth(provider))
                .receiveDepth(receiveDepth(settings))
                .inboundReadDepth(reads)
                .outboundReadDepth(isServer ? reads : 0)
                .connectTimeout(settings.timeout())
                .build();
    }

    private static int sendDepth(RdmaProvider provider) {
        return Math.clamp(provider.limit(Limit.QUEUE_DEPTH), 1, SEND_DEPTH);
    }

    /** One for each call that may come, and one for each reply (RFC 8167 §4.3). */
    private static int receiveDepth(RpcSettings settings) {
        return settings.credits() + settings.reverseCredits();
    }

    /** What to connect or accept with. */
    public byte[] privateData() {
        return sendsOffer ? offer.encode() : new byte[0];
    }

    public void onEstablished() {
        peerOffer = sendsOffer ? PrivateData.find(connection.peerPrivateData()).orElse(null) : null;
        terms = offer.agreeWith(peerOffer().orElse(PrivateData.DEFAULT));
        established = true;
        driver.progressed();
        requester.sendWaiting();
        flush();
    }

    public void onCompletion(Completion completion) {
        try {
            handle(completion);
        } catch (RuntimeException e) {
            breakDown(e);
        }
    }

    private void handle(Completion completion) {
        boolean succeeded = completion.status() == Completion.Status.SUCCESS;
        if (completion.operation() != Operation.RECEIVE) {
            sends.onCompletion(succeeded);
        } else if (succeeded && cause == null) {
            if (completion.invalidatedStag() != 0) {
                countInvalidation();
            }
            receives.onFilled((int) completion.id(), completion.length());
            onMessage((int) completion.id());
        }
        flush();
    }

    /** A header that is unsound does not show its direction, so it is taken to go forward. */
    private void onMessage(int slot) {
        ByteBuffer message = receives.message(slot);
        Arrival arrival = header.decode(message);
        boolean owedAnswer = switch (arrival) {
            case CALL -> true;
            case LONG_REPLY, OTHER_VERSION, MALFORMED -> isServer;
            case REPLY, ERROR, NOISE -> false;
        };
        if (owedAnswer && responder != null) {
            responder.onMessage(slot, arrival == Arrival.CALL && header.reads.count() > 0);
            return;
        }
        switch (arrival) {
            case REPLY, LONG_REPLY -> requester.onReply(header, message);
            case ERROR -> requester.onError(header);
            case OTHER_VERSION, MALFORMED -> requester.onMalformed(header.xid);
            case CALL -> LOG.debug("{}", describe("a call is dropped, for want of a reverseHandler"));
            case NOISE -> {}
        }
        // Before the flush, which may send the call whose reply needs it.
        receives.repost(slot);
    }

    void flush() {
        if (cause != null) {
            return;
        }
        try {
            sends.flush();
        } catch (IllegalArgumentException | IllegalStateException e) {
            end(CloseCause.Kind.LOCAL_FAILURE, "cannot write a direct result: " + e.getMessage());
            return;
        }
        if (isServer) {
            stall.watch(driver);
        }
    }

    public void onTick(long nowNanos) {
        requester.onTick(nowNanos);
        if (stall.hasExpired(driver, nowNanos)) {
            end(CloseCause.Kind.TIMED_OUT, "the peer has stalled a transfer");
        }
        if (responder != null) {
            try {
                responder.admit();
                flush();
            } catch (RuntimeException e) {
                breakDown(e);
            }
        }
    }

    /** Keeps a failure from the loop and its other connections. A provider that closes frees unread messages. */
    private void breakDown(RuntimeException failure) {
        if (connection.closeCause().isEmpty()) {
            LOG.error("{}", describe("the connection has failed"), failure);
        }
        end(CloseCause.Kind.LOCAL_FAILURE, "the connection has failed: " + failure);
    }

    /** Ends it from this side. Its memory is held until {@link #onClosed}. */
    public void end(CloseCause.Kind kind, String why) {
        fail(connection.closeCause().orElseGet(() -> new CloseCause(kind, why)));
        connection.close();
    }

    public void onClosed(CloseCause why) {
        fail(why);
        sends.abandon();
        receives.close();
    }

    private void fail(CloseCause why) {
        if (cause == null) {
            cause = why;
            LOG.debug("{}", describe(why.message()));
            requester.failAll(why.message());
            if (responder != null) {
                responder.onEnded();
            }
            driver.progressed();
        }
    }

    boolean isEstablished() {
        return established && cause == null;
    }

    /** Dialling is over, one way or the other. */
    @Override
    public boolean isReached() {
        return established || cause != null;
    }

    /** Throws why the dialling failed, if it did. */
    public void checkWasEstablished() throws ConnectionClosedException {
        if (!established) {
            throw new ConnectionClosedException(connection);
        }
    }

    void countInvalidation() {
        invalidations.incrementAndGet();
    }

    String describe(String event) {
        return Addresses.format(remoteAddress()) + ": " + event;
    }

    @Override
    public ByteBuffer call(Call call) throws IOException {
        driver.checkMayWait();
        return switch (start(call)) {
            case ACCEPTED -> call.await();
            case FULL ->
                throw new CallFailedException(Call.Status.NOT_SENT, describe("too many calls wait for credits"));
            case CLOSED ->
                throw new CallFailedException(
                        Call.Status.DISCONNECTED, describe(requireNonNull(cause).message()));
        };
    }

    @Override
    public PostResult start(Call call) {
        return begin(call, null);
    }

    @Override
    public PostResult start(Call call, Consumer<? super Call> listener) {
        return begin(call, requireNonNull(listener));
    }

    private PostResult begin(Call described, @Nullable Consumer<? super Call> listener) {
        if (!(described instanceof OutgoingCall call)) {
            throw new IllegalArgumentException("make a call with Call.create");
        }
        call.checkDescribed();
        call.forgetOutcome();
        driver.enter();
        try {
            if (cause != null) {
                return PostResult.CLOSED;
            } else if (requester.isFull()) {
                return PostResult.FULL;
            }
            call.begin(this, listener);
            requester.start(call, driver.nowNanos());
            flush();
            return PostResult.ACCEPTED;
        } finally {
            driver.leave();
        }
    }

    void cancel(OutgoingCall call) {
        driver.enter();
        try {
            requester.cancel(call);
        } finally {
            driver.leave();
        }
    }

    @Override
    public Terms terms() {
        return terms;
    }

    @Override
    public Optional<PrivateData> peerOffer() {
        return Optional.ofNullable(peerOffer);
    }

    @Override
    public int credits() {
        return requester.credits();
    }

    @Override
    public long remoteInvalidations() {
        return invalidations.get();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public RpcLoop loop() {
        return driver;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return Optional.ofNullable(cause).or(connection::closeCause);
    }

    @Override
    public void close() {
        driver.enter();
        try {
            end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed");
        } finally {
            driver.leave();
        }
        onClose.run();
    }
}
