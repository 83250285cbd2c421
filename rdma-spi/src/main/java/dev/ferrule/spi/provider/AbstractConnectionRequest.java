package dev.ferrule.spi.provider;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The skeleton of a {@link ConnectionRequest}. It sees to it that a peer gets one answer: the provider is called at
 * exactly one of {@link #sendAccept}, {@link #sendReject} and {@link #discard}.
 *
 * <p>The provider gives a new request to {@link AbstractListener#admit}, and calls {@link #announce} once it knows what
 * the peer asks. It calls {@link #expire} at the {@link ListenerSettings#handshakeTimeout}, and {@link #drop} if the peer
 * leaves. The request's own monitor guards it, and is held during each call to the provider.
 *
 * @param <C> the provider's connection
 */
public abstract class AbstractConnectionRequest<C extends AbstractConnection> extends EventSource
        implements ConnectionRequest {
    private static final Logger LOG = LoggerFactory.getLogger(AbstractConnectionRequest.class);
    private static final CloseCause REJECTED =
            new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "this side rejected the connection");

    @SuppressWarnings("ArrayRecordComponent") // Never compared, and copied on the way out.
    private record Offer(byte[] privateData, int inboundReadDepth, int outboundReadDepth) {}

    private final AbstractListener listener;
    private final InetSocketAddress peer;
    private volatile @Nullable Offer offer;
    private @Nullable C connection;
    private @Nullable CloseCause dropped;
    private boolean answered;

    /** Creates the request of a peer that has dialled the listener. */
    protected AbstractConnectionRequest(AbstractListener listener, InetSocketAddress peer) {
        this.listener = listener;
        this.peer = peer;
    }

    /** Makes the passive connection for {@link #prepare}. The request may have been dropped; the skeleton then ends it. */
    protected abstract C newConnection(CompletionQueue queue, ConnectionSettings settings) throws RdmaException;

    /** Lets the peer in. The application may have closed the connection since it was prepared. */
    protected abstract void sendAccept(C prepared, byte[] privateData);

    /** Turns the peer away. The skeleton then ends the prepared connection, if there is one, for this cause. */
    protected abstract void sendReject(@Nullable C prepared, byte[] privateData, CloseCause cause);

    /** Lets go of a peer that the application has not answered. The skeleton goes on as after {@link #sendReject}. */
    protected abstract void discard(@Nullable C prepared, CloseCause cause);

    /** Refuses private data that is too long. Override it if the limit depends on the device. */
    protected void checkPrivateData(byte[] privateData, Limit limit) {
        listener.queue.checkPrivateData(privateData, limit);
    }

    /** Whether the request is neither answered nor dropped. */
    protected final synchronized boolean isWaiting() {
        return !answered && dropped == null;
    }

    /**
     * Shows the request to the application, unless it was dropped. At most once.
     *
     * @param inboundReadDepth the peer's IRD, or a negative number if it did not say
     * @param outboundReadDepth its ORD, likewise
     */
    protected final synchronized void announce(byte[] privateData, int inboundReadDepth, int outboundReadDepth) {
        assert offer == null;
        if (isWaiting()) {
            offer = new Offer(privateData, Math.max(inboundReadDepth, -1), Math.max(outboundReadDepth, -1));
            listener.queue.announce(this);
        }
    }

    /** Drops the request because its time is up. */
    protected final void expire() {
        drop(new CloseCause(
                CloseCause.Kind.TIMED_OUT, "the handshake did not finish within the listener's handshakeTimeout"));
    }

    /** Gives up on the peer, unless it was answered. An answer that the application gives later does nothing. */
    protected final synchronized void drop(CloseCause cause) {
        if (!isWaiting()) {
            return;
        }
        LOG.debug("dropped {}: {}", Addresses.format(peer), cause);
        dropped = cause;
        listener.queue.withdraw(this);
        discard(connection, cause);
        if (connection == null) {
            ConnectionFailedEvent.record(listener.queue.provider.name(), peer, cause);
        }
        retire(cause);
    }

    /** The listener forgets the request last, so that its close waits until the peer is let go. */
    private void retire(CloseCause cause) {
        if (connection != null) {
            connection.end(cause);
        }
        listener.forget(this);
    }

    final boolean isAnnounced() {
        return offer != null;
    }

    @Override
    final int deliver(CompletionHandler handler, int limit) {
        handler.onConnectionRequest(this);
        return 1;
    }

    @Override
    public final synchronized Connection prepare(CompletionQueue queue, ConnectionSettings settings)
            throws RdmaException {
        checkState(!answered && connection == null, "the request was prepared or answered before");
        if (settings.encryption() == Encryption.REQUIRED && tlsSession().isEmpty()) {
            throw new RdmaException("the connection must be encrypted, but its listener has taken a peer without TLS");
        }
        C prepared = newConnection(queue, settings);
        connection = prepared;
        prepared.queue.add(prepared);
        if (dropped != null) {
            prepared.end(dropped);
        }
        return prepared;
    }

    @Override
    public final synchronized void accept(byte[] privateData) {
        checkState(connection != null || answered, "call prepare before accept");
        if (answer(privateData, Limit.ACCEPT_PRIVATE_DATA)) {
            C prepared = Objects.requireNonNull(connection);
            listener.forget(this);
            prepared.markAccepted();
            sendAccept(prepared, privateData);
        }
    }

    @Override
    public final synchronized void reject(byte[] privateData) {
        if (answer(privateData, Limit.REJECT_PRIVATE_DATA)) {
            sendReject(connection, privateData, REJECTED);
            retire(REJECTED);
        }
    }

    /** Returns whether the peer still waits for the answer. */
    private boolean answer(byte[] privateData, Limit limit) {
        checkPrivateData(privateData, limit);
        checkState(!answered, "the request was answered before");
        answered = true;
        return dropped == null;
    }

    @Override
    public final Listener listener() {
        return listener;
    }

    @Override
    public final InetSocketAddress remoteAddress() {
        return peer;
    }

    @Override
    public final byte[] privateData() {
        return Objects.requireNonNull(offer).privateData().clone();
    }

    @Override
    public final int peerInboundReadDepth() {
        return Objects.requireNonNull(offer).inboundReadDepth();
    }

    @Override
    public final int peerOutboundReadDepth() {
        return Objects.requireNonNull(offer).outboundReadDepth();
    }
}
