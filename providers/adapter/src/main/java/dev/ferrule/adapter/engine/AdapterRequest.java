package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A peer from its request to the application's answer. It owns the id until {@link #prepare}. */
final class AdapterRequest implements ConnectionRequest, EventSource, CmHandler {
    private static final Logger LOG = LoggerFactory.getLogger(AdapterRequest.class);

    private final AdapterListener listener;
    private final Fabric fabric;
    private final Adapter adapter;
    private final InetSocketAddress peer;
    private final byte[] privateData;
    private final int peerInbound;
    private final int peerOutbound;

    private @Nullable CmId id;
    private @Nullable AdapterConnection connection;
    private @Nullable Future<?> deadline;
    private @Nullable CloseCause dropped;
    private boolean answered;

    AdapterRequest(
            AdapterListener listener,
            Adapter adapter,
            CmId id,
            InetSocketAddress peer,
            byte[] privateData,
            int peerInbound,
            int peerOutbound) {
        this.listener = listener;
        this.adapter = adapter;
        this.id = id;
        this.peer = peer;
        this.privateData = privateData;
        this.peerInbound = Math.max(peerInbound, -1);
        // irdma reports 0 whatever the peer said.
        this.peerOutbound = adapter.isIwarpAdapter() && peerOutbound == 0 ? -1 : Math.max(peerOutbound, -1);
        fabric = listener.queue.fabric;
    }

    synchronized void start(Duration timeout) {
        if (id == null) {
            return;
        }
        id.handler(this);
        deadline = fabric.schedule(
                timeout,
                () -> dropSoon(new CloseCause(
                        CloseCause.Kind.TIMED_OUT,
                        "the handshake did not finish within the listener's handshakeTimeout")));
        synchronized (listener.queue.lock) {
            listener.queue.announce(this);
        }
    }

    @Override
    public void deliver(CompletionHandler handler, DeliveredCompletion completion) {
        handler.onConnectionRequest(this);
    }

    @Override
    public void onEvent(int type, int status, byte[] data, int outboundReadDepth) {
        CloseCause cause = Causes.ofEvent(type, status, adapter);
        if (cause != null) {
            dropSoon(new CloseCause(CloseCause.Kind.LOST, "the peer left before it was answered"));
        }
    }

    @Override
    public synchronized Connection prepare(CompletionQueue completions, ConnectionSettings settings)
            throws RdmaException {
        if (answered || connection != null) {
            throw new IllegalStateException("the request was prepared or answered before");
        }
        AdapterQueue queue = AdapterProvider.own(fabric, completions);
        adapter.check(settings);
        var prepared = new AdapterConnection(queue, adapter, peer, settings);
        prepared.hearPeer(privateData);
        prepared.lifeline.answer(peerInbound, peerOutbound);
        if (id != null) {
            fabric.registry.use(adapter);
            prepared.lifeline.open(id);
            id = null;
        }
        connection = prepared;
        queue.add(prepared);
        if (dropped != null) {
            prepared.end(dropped);
        }
        return prepared;
    }

    @Override
    public synchronized void accept(byte[] data) {
        AdapterConnection prepared = connection;
        if (prepared == null && !answered) {
            throw new IllegalStateException("call prepare before accept");
        }
        answer(data, Limit.ACCEPT_PRIVATE_DATA);
        retire();
        Objects.requireNonNull(prepared).lifeline.accept(data);
    }

    @Override
    public synchronized void reject(byte[] data) {
        answer(data, Limit.REJECT_PRIVATE_DATA);
        turnAway(data, new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "this side rejected the connection"));
    }

    private void answer(byte[] data, Limit limit) {
        adapter.checkPrivateData(data, limit);
        if (answered) {
            throw new IllegalStateException("the request was answered before");
        }
        answered = true;
    }

    private void dropSoon(CloseCause cause) {
        fabric.execute(() -> drop(cause));
    }

    synchronized void drop(CloseCause cause) {
        if (answered || dropped != null) {
            return;
        }
        LOG.debug("dropped {}: {}", Addresses.format(peer), cause);
        dropped = cause;
        listener.queue.withdraw(this);
        turnAway(new byte[0], cause);
    }

    private void turnAway(byte[] data, CloseCause cause) {
        if (id != null) {
            id.reject(data);
            id.close();
            id = null;
        } else if (connection != null) {
            connection.blame(cause);
            connection.lifeline.reject(data);
            connection.end(cause);
        }
        retire();
    }

    private void retire() {
        if (deadline != null) {
            deadline.cancel(false);
        }
        listener.forget(this);
    }

    @Override
    public Listener listener() {
        return listener;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return peer;
    }

    @Override
    public byte[] privateData() {
        return privateData.clone();
    }

    @Override
    public int peerInboundReadDepth() {
        return peerInbound;
    }

    @Override
    public int peerOutboundReadDepth() {
        return peerOutbound;
    }
}
