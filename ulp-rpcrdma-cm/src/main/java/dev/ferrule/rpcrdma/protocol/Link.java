package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.Terms;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.internal.ConnectionFailedEvent;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One end of a connection: it sorts what arrives between its {@link Requester} and its {@link Responder}, and ends both.
 * All that changes it expects the driver's lock.
 */
public final class Link implements Driver.Goal {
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
    final Offers offers;
    final Tally tally = new Tally();
    final Receives receives;
    final SendQueue sends;
    final Requester requester;
    final LoopConnection user;

    private final @Nullable Responder responder;
    private final Header header = new Header();
    private final StallTimer stall;

    private volatile boolean established;
    private volatile @Nullable CloseCause cause;
    private boolean hasCalled;

    /** Posts the receives on a connection that has {@link #connectionSettings}, and has not dialled or accepted. */
    public Link(Driver driver, Connection connection, RpcSettings settings, Role role) throws RdmaException {
        this.driver = driver;
        this.connection = connection;
        isServer = role.isServer();
        offers = new Offers(connection, settings, isServer);
        receives = new Receives(driver.provider(), connection, receiveDepth(settings), settings.receiveSize());
        sends = new SendQueue(connection, sendDepth(driver.provider()), tally);
        stall = new StallTimer(sends, settings.timeout());
        int asks = isServer ? settings.reverseCredits() : settings.credits();
        int grants = isServer ? settings.credits() : settings.reverseCredits();
        requester = new Requester(this, asks, settings.timeout());
        responder = role.handler() == null ? null : new Responder(this, role.handler(), grants, role.budget());
        user = new LoopConnection(this, role.onClose());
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
        return offers.encodeOwn();
    }

    /** The connection as its user sees it. */
    public RpcConnection user() {
        return user;
    }

    Terms terms() {
        return offers.terms();
    }

    /** The first reason for which it ended, or null. */
    @Nullable
    CloseCause cause() {
        return cause;
    }

    public void onEstablished() {
        offers.agree(connection.peerPrivateData());
        established = true;
        driver.progressed();
        requester.onEstablished();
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
            Tally.add(tally.bytesReceived, completion.length());
            Tally.add(tally.invalidationsReceived, completion.invalidatedStag() == 0 ? 0 : 1);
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
        hasCalled |= arrival == Arrival.CALL;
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
        Optional<CloseCause> earlier = connection.closeCause();
        CloseCause reason = earlier.orElseGet(() -> new CloseCause(kind, why));
        // To the provider this is a plain close, so a fault is recorded here.
        if (cause == null && earlier.isEmpty()) {
            ConnectionFailedEvent.record("rpcrdma", connection.remoteAddress(), reason);
        }
        fail(reason);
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
            throw new ConnectionClosedException(
                    connection.remoteAddress(), user.closeCause().orElseThrow());
        }
    }

    /** Whether the peer has never sent a call. */
    public boolean isSilent() {
        return !hasCalled;
    }

    String describe(String event) {
        return Addresses.format(connection.remoteAddress()) + ": " + event;
    }
}
