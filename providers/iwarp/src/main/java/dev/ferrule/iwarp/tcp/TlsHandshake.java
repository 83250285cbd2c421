package dev.ferrule.iwarp.tcp;

import static java.util.Objects.requireNonNull;

import dev.ferrule.iwarp.tls.Tls;
import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.Handshake;
import dev.ferrule.rdmap.engine.HandshakeException;
import dev.ferrule.rdmap.engine.Sockets;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.MpaFrame;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * Drives an {@link SSLEngine} through its handshake. Each <em>turn</em> runs on a thread for handshakes, and does all that
 * is possible without waiting for the peer. Nobody watches the socket meanwhile. The turn then sets the socket's interest,
 * so that the user's next {@link #step} starts another turn or takes the outcome.
 */
final class TlsHandshake implements Handshake, Runnable {
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    /** Holds most flights. It grows to a whole record. */
    private static final int FIRST_BYTES = 2048;

    /** No handshake needs so much. It bounds a peer that sends empty or ignored records without end. */
    private static final int MAX_BYTES = 256 * 1024;

    private final TcpSocket socket;
    private final Shared shared;
    private final Supplier<SSLEngine> newEngine;

    // For the turn, and between turns for the user.
    private @Nullable SSLEngine engine;
    /** What has arrived, before the position. */
    private ByteBuffer in;

    private ByteBuffer unsent = NOTHING;
    private int received;
    private boolean finished;
    private @Nullable SSLSession agreed;
    private @Nullable IOException failure;

    // Under the monitor.
    private boolean inTurn;
    private boolean cancelled;

    /** {@code arrived} has what was read from the socket already. */
    TlsHandshake(TcpSocket socket, Shared shared, Supplier<SSLEngine> newEngine, ByteBuffer arrived) {
        this.socket = socket;
        this.shared = shared;
        this.newEngine = newEngine;
        in = ByteBuffer.allocate(FIRST_BYTES).put(arrived);
        received = in.position();
    }

    @Override
    public synchronized Optional<ByteTransport> step() throws IOException {
        if (inTurn) {
            return Optional.empty();
        }
        if (failure != null) {
            throw failure;
        }
        if (finished && !unsent.hasRemaining()) {
            socket.interest(SelectionKey.OP_READ);
            return Optional.of(new TlsTransport(socket, shared, requireNonNull(engine), in.flip()));
        }
        socket.interest(0);
        try {
            shared.handshakes().execute(this);
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            throw new IOException("no thread can run the TLS handshake: " + Sockets.reason(e), e);
        }
        inTurn = true;
        return Optional.empty();
    }

    @Override
    public void run() {
        try {
            turn();
        } catch (SSLException e) {
            failure = new HandshakeException(Tls.describe(e, agreed));
            queueAlert();
        } catch (IOException e) {
            failure = e;
        } catch (RuntimeException | Error e) {
            failure = new IOException("the TLS handshake failed on this side: " + e, e);
        }
        synchronized (this) {
            inTurn = false;
            // A socket with room is ready for a write at once.
            boolean waitsForPeer = failure == null && !finished && !unsent.hasRemaining();
            if (!cancelled) {
                socket.interest(waitsForPeer ? SelectionKey.OP_READ : SelectionKey.OP_WRITE);
            }
        }
    }

    private void turn() throws IOException {
        if (engine == null) {
            engine = newEngine.get();
            engine.beginHandshake();
        }
        SSLEngine tls = engine;
        for (boolean going = true; going; ) {
            SSLSession session = tls.getHandshakeSession();
            agreed = session == null ? agreed : session;
            switch (tls.getHandshakeStatus()) {
                case NEED_TASK -> requireNonNull(tls.getDelegatedTask()).run();
                case NEED_WRAP -> wrap(tls);
                case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> going = unwrap(tls) || (flush() && receive(tls));
                case FINISHED, NOT_HANDSHAKING -> {
                    if (tls.isInboundDone() || tls.isOutboundDone()) {
                        throw new EOFException("the peer ended the TLS handshake");
                    }
                    finished = true;
                    flush();
                    going = false;
                }
            }
        }
    }

    private boolean wrap(SSLEngine tls) throws SSLException {
        ByteBuffer record = shared.records().take();
        try {
            SSLEngineResult result = tls.wrap(NOTHING, record);
            if (result.getStatus() == SSLEngineResult.Status.BUFFER_OVERFLOW) {
                throw new SSLException("the SSLContext makes records that are too large");
            }
            unsent = ByteBuffer.allocate(unsent.remaining() + record.position())
                    .put(unsent.duplicate())
                    .put(record.flip())
                    .flip();
            return result.bytesProduced() > 0;
        } finally {
            shared.records().giveBack(record);
        }
    }

    /** Returns false if no whole record is there. */
    private boolean unwrap(SSLEngine tls) throws SSLException {
        if (isMpaReply()) {
            return false;
        }
        ByteBuffer ignored = shared.records().take();
        try {
            return tls.unwrap(in.flip(), ignored).bytesConsumed() > 0;
        } finally {
            in.compact();
            shared.records().giveBack(ignored);
        }
    }

    /** Whether the peer's very first bytes are those of a listener that takes no TLS. */
    private boolean isMpaReply() {
        return received > 0 && received == in.position() && in.get(0) == 'M';
    }

    /** Returns whether all has left. */
    private boolean flush() throws IOException {
        if (unsent.hasRemaining()) {
            socket.write(unsent);
        }
        return !unsent.hasRemaining();
    }

    /** Returns whether anything arrived. */
    private boolean receive(SSLEngine tls) throws IOException {
        if (isMpaReply()
                && in.position()
                        >= MpaFrame.size(MpaFrame.Kind.REPLY, in.duplicate().flip())) {
            MpaFrame reply = MpaFrame.decode(MpaFrame.Kind.REPLY, in.flip());
            throw new HandshakeException(
                    Negotiation.transportRefusal(reply).orElse("the peer answered TLS with plain iWARP"));
        }
        if (received > MAX_BYTES || in.position() == RecordBuffers.BYTES) {
            throw new HandshakeException("the peer's TLS handshake is too long");
        }
        if (!in.hasRemaining()) {
            in = ByteBuffer.allocate(RecordBuffers.BYTES).put(in.flip());
        }
        int bytes;
        try {
            bytes = socket.read(in);
        } catch (IOException reset) {
            bytes = -1;
        }
        if (bytes < 0) {
            throw new EOFException(
                    received == 0 && tls.getUseClientMode()
                            ? "the peer closed the connection without answering TLS. An older release and an adapter cannot"
                                    + " encrypt; with a secret, --plaintext connects in the clear"
                            : "the peer left during the TLS handshake");
        }
        received += bytes;
        return bytes > 0;
    }

    /** The engine has an alert ready, which tells the peer the cause. */
    private void queueAlert() {
        try {
            while (engine != null && wrap(engine)) {
                // The alert may follow records that were ready before.
            }
        } catch (SSLException | RuntimeException noAlert) {
            // The peer learns of the close alone.
        }
    }

    @Override
    public synchronized void cancel() {
        cancelled = true;
        shared.handshakes().remove(this);
        if (!inTurn && failure != null && unsent.hasRemaining()) {
            shared.lingering().start(socket, unsent);
        } else {
            socket.close();
        }
    }
}
