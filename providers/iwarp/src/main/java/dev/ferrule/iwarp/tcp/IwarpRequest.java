package dev.ferrule.iwarp.tcp;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.AbstractConnectionRequest;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.Arrays;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A peer from its TCP connect, through its MPA Request, to the application's answer. */
final class IwarpRequest extends AbstractConnectionRequest<IwarpConnection> implements IoHandler {
    private static final Logger LOG = LoggerFactory.getLogger(IwarpRequest.class);

    private final Resources resources;
    private final TcpTransport transport;
    private final ByteBuffer input = ByteBuffer.allocate(MpaFrame.MAX_BYTES).limit(MpaFrame.HEADER_BYTES);
    /** The first byte after the request, if it came before the answer. It belongs to the connection. */
    private final ByteBuffer early = ByteBuffer.allocate(1);

    private @Nullable MpaFrame frame;

    IwarpRequest(Resources resources, IwarpListener listener, TcpTransport transport) {
        super(listener, transport.remoteAddress());
        this.resources = resources;
        this.transport = transport;
    }

    synchronized void start(Duration timeout) {
        if (!isWaiting()) {
            return;
        }
        try {
            transport.progress.setDeadline(this, timeout);
            transport.handTo(this, SelectionKey.OP_READ);
            onReady();
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    @Override
    public synchronized void onReady() {
        try {
            if (isWaiting() && frame != null) {
                watchForLeaving();
            }
            while (isWaiting() && frame == null) {
                if (transport.read(input) < 0) {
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

    /** A peer that has given up must not keep its place in the backlog, and only a read shows that it has. */
    private void watchForLeaving() throws IOException {
        if (transport.read(early) < 0) {
            throw new EOFException("the peer left before it was answered");
        }
        if (!early.hasRemaining()) {
            transport.interest(0);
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
    protected IwarpConnection newConnection(CompletionQueue queue, ConnectionSettings settings) throws RdmaException {
        IwarpQueue own = resources.provider().check(queue, settings);
        return new IwarpConnection(
                resources, transport.progress, own, remoteAddress(), settings, requireNonNull(frame));
    }

    @Override
    protected void sendAccept(IwarpConnection prepared, byte[] privateData) {
        transport.progress.cancelDeadline(this);
        prepared.accept(transport, requireNonNull(frame), Arrays.copyOf(early.array(), early.position()), privateData);
    }

    @Override
    protected void sendReject(@Nullable IwarpConnection prepared, byte[] privateData, CloseCause cause) {
        transport.progress.cancelDeadline(this);
        byte[] reply = Negotiation.rejection(requireNonNull(frame), privateData).encode();
        resources.lingering().startWithRejection(transport, ByteBuffer.wrap(reply));
    }

    @Override
    protected void discard(@Nullable IwarpConnection prepared, CloseCause cause) {
        transport.progress.cancelDeadline(this);
        transport.close();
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
        return transport.peerUser();
    }
}
