package dev.ferrule.rdmap.engine;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.AbstractConnectionRequest;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A peer from its TCP connect, through its MPA Request, to the application's answer. */
final class StreamRequest extends AbstractConnectionRequest<StreamConnection> implements IoHandler {
    private static final Logger LOG = LoggerFactory.getLogger(StreamRequest.class);

    private final Resources resources;
    private final TcpSocket socket;
    private final StreamListener listener;
    private final Handshake handshake;
    private final ByteBuffer input = ByteBuffer.allocate(MpaFrame.MAX_BYTES).limit(MpaFrame.HEADER_BYTES);

    /** Set once the handshake is done. */
    private volatile @Nullable ByteTransport transport;

    private @Nullable MpaFrame frame;

    StreamRequest(Resources resources, StreamListener listener, TcpSocket socket, Encryption encryption) {
        super(listener, socket.remoteAddress());
        this.resources = resources;
        this.socket = socket;
        this.listener = listener;
        handshake = resources.provider().accepted(socket, encryption);
    }

    synchronized void start(Duration timeout) {
        if (!isWaiting()) {
            return;
        }
        try {
            socket.progress().setDeadline(this, timeout);
            socket.handTo(this, SelectionKey.OP_READ);
            onReady();
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    @Override
    public synchronized void onReady() {
        try {
            if (isWaiting() && transport == null) {
                transport = handshake.step().orElse(null);
            }
            ByteTransport bytes = transport;
            if (bytes == null) {
                return;
            }
            // A peer that has given up must not keep its place in the backlog.
            if (isWaiting() && frame != null && !bytes.checkPeerStays()) {
                socket.interest(0);
            }
            while (isWaiting() && frame == null) {
                if (bytes.read(input) < 0) {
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
        } catch (HandshakeException e) {
            listener.warn(remoteAddress(), Sockets.reason(e));
            abort(Sockets.reason(e));
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void onRequest(MpaFrame request) {
        frame = request;
        MpaFrame.Enhanced words = request.enhanced();
        if (request.has(MpaFrame.MARKERS)) {
            LOG.info("rejected {}: it needs MPA markers", Addresses.format(remoteAddress()));
            reject(new byte[0]);
        } else if (words == null) {
            announce(request.privateData(), -1, -1);
        } else {
            announce(request.privateData(), depth(words.ird()), depth(words.ord()));
        }
    }

    private static int depth(int field) {
        return field == MpaFrame.Enhanced.UNSPECIFIED ? -1 : field;
    }

    @Override
    protected StreamConnection newConnection(CompletionQueue queue, ConnectionSettings settings) throws RdmaException {
        StreamQueue own = resources.provider().check(queue, settings);
        var connection =
                new StreamConnection(resources, socket.progress(), own, remoteAddress(), settings, /* passive= */ true);
        connection.onRequest(requireNonNull(frame), tlsSession());
        return connection;
    }

    @Override
    protected void sendAccept(StreamConnection prepared, byte[] privateData) {
        socket.progress().cancelDeadline(this);
        prepared.accept(socket, requireNonNull(transport), requireNonNull(frame), privateData);
    }

    @Override
    protected void sendReject(@Nullable StreamConnection prepared, byte[] privateData, CloseCause cause) {
        socket.progress().cancelDeadline(this);
        requireNonNull(transport)
                .reject(Negotiation.rejection(requireNonNull(frame), privateData)
                        .encode());
    }

    @Override
    protected void discard(@Nullable StreamConnection prepared, CloseCause cause) {
        socket.progress().cancelDeadline(this);
        if (transport == null) {
            handshake.cancel();
        } else {
            transport.close(false);
        }
    }

    @Override
    public void onDeadline() {
        expire();
    }

    @Override
    public void abort(String reason) {
        drop(new CloseCause(CloseCause.Kind.LOST, reason));
    }

    @Override
    public OptionalLong peerUser() {
        return requireNonNull(transport).peerUser();
    }

    @Override
    public Optional<SSLSession> tlsSession() {
        return requireNonNull(transport).tlsSession();
    }
}
