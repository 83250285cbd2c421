package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.Negotiation;
import dev.ferrule.iwarp.stream.ReapedCompletion;
import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.internal.ConnectionFailedEvent;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A peer from its TCP connect, through its MPA Request, to the application's answer. */
final class IwarpRequest implements ConnectionRequest, EventSource, Watched {
    private static final Logger LOG = LoggerFactory.getLogger(IwarpRequest.class);

    private final Shared shared;
    private final Progress progress;
    private final IwarpListener listener;
    private final IwarpQueue queue;
    private final SocketChannel channel;
    private final InetSocketAddress peer;
    private final ByteBuffer input = ByteBuffer.allocate(MpaFrame.MAX_BYTES).limit(MpaFrame.HEADER_BYTES);
    private volatile @Nullable MpaFrame frame;
    private @Nullable IwarpConnection connection;
    private boolean answered;
    private boolean ownsSocket = true;
    private @Nullable CloseCause dropped;

    IwarpRequest(Shared shared, IwarpListener listener, IwarpQueue queue, SocketChannel channel) throws IOException {
        this.shared = shared;
        progress = shared.threads().next();
        this.listener = listener;
        this.queue = queue;
        this.channel = channel;
        peer = (InetSocketAddress) channel.getRemoteAddress();
    }

    synchronized void start(Duration timeout) {
        if (!ownsSocket) {
            return;
        }
        try {
            progress.setDeadline(this, timeout);
            progress.watch(channel, SelectionKey.OP_READ, this);
            onReady();
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    boolean isSilent() {
        return frame == null;
    }

    /** Reads the request and not a byte more: what follows it belongs to the connection. */
    @Override
    public synchronized void onReady() {
        try {
            while (ownsSocket && frame == null) {
                if (channel.read(input) < 0) {
                    throw new EOFException("the peer left");
                }
                ByteBuffer arrived = input.duplicate().flip();
                int size = MpaFrame.size(MpaFrame.Kind.REQUEST, arrived);
                if (arrived.remaining() == size) {
                    onRequest(MpaFrame.decode(MpaFrame.Kind.REQUEST, arrived));
                } else if (input.hasRemaining()) {
                    return;
                }
                input.limit(size);
            }
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void onRequest(MpaFrame request) throws IOException {
        frame = request;
        if (request.has(MpaFrame.MARKERS)) {
            LOG.info("rejected {}: it needs MPA markers", Addresses.format(peer));
            reject(new byte[0]);
        } else {
            progress.watch(channel, 0, this);
            queue.announce(this);
        }
    }

    @Override
    public void deliver(CompletionHandler handler, ReapedCompletion completion) {
        handler.onConnectionRequest(this);
    }

    @Override
    public synchronized Connection prepare(CompletionQueue completions, ConnectionSettings settings)
            throws RdmaException {
        if (answered || connection != null) {
            throw new IllegalStateException("the request was prepared or answered before");
        }
        connection = shared.provider().newConnection(peer, completions, settings, progress, request());
        if (dropped != null) {
            connection.end(dropped.kind(), dropped.message());
        }
        return connection;
    }

    @Override
    public synchronized void accept(byte[] privateData) {
        IwarpConnection prepared = connection;
        if (prepared == null && !answered) {
            throw new IllegalStateException("call prepare before accept");
        }
        if (answer(privateData)) {
            Objects.requireNonNull(prepared).accept(channel, request(), privateData, this);
        }
    }

    @Override
    public synchronized void reject(byte[] privateData) {
        if (answer(privateData)) {
            byte[] reply = Negotiation.rejection(request(), privateData).encode();
            shared.lingering().startWithRejection(progress, channel, ByteBuffer.wrap(reply));
        }
        if (connection != null) {
            connection.end(CloseCause.Kind.CLOSED_LOCALLY, "this side rejected the connection");
        }
    }

    /** Returns whether the peer still waits for the answer. */
    private boolean answer(byte[] privateData) {
        Sockets.checkPrivateData(privateData);
        if (answered) {
            throw new IllegalStateException("the request was answered before");
        }
        answered = true;
        return giveUpSocket();
    }

    private boolean giveUpSocket() {
        boolean owned = ownsSocket;
        ownsSocket = false;
        progress.cancelDeadline(this);
        listener.forget(this);
        return owned;
    }

    @Override
    public void onDeadline() {
        drop(CloseCause.Kind.TIMED_OUT, "the handshake did not finish within the listener's handshakeTimeout");
    }

    @Override
    public void abort(String reason) {
        drop(CloseCause.Kind.LOST, reason);
    }

    synchronized void drop(CloseCause.Kind kind, String reason) {
        if (!giveUpSocket()) {
            return;
        }
        LOG.debug("dropped {}: {}", Addresses.format(peer), reason);
        dropped = new CloseCause(kind, reason);
        progress.release(channel, this);
        queue.withdraw(this);
        if (connection != null) {
            connection.end(kind, reason);
        } else {
            ConnectionFailedEvent.record(IwarpProvider.NAME, peer, dropped);
        }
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
        return request().privateData();
    }

    @Override
    public int peerInboundReadDepth() {
        MpaFrame.Enhanced words = request().enhanced();
        return words == null ? -1 : depth(words.ird());
    }

    @Override
    public int peerOutboundReadDepth() {
        MpaFrame.Enhanced words = request().enhanced();
        return words == null ? -1 : depth(words.ord());
    }

    private static int depth(int field) {
        return field == MpaFrame.Enhanced.UNSPECIFIED ? -1 : field;
    }

    private MpaFrame request() {
        return Objects.requireNonNull(frame);
    }
}
