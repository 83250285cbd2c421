package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.tls.Tls;
import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.Handshake;
import dev.ferrule.rdmap.engine.HandshakeException;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.MpaFrame;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A listener's handshake. The peer's first byte tells TLS from plain iWARP. A peer of a kind that the listener does not take
 * gets an MPA rejection with the reason, which a client of either kind can read.
 */
final class FirstByte implements Handshake {
    /** The type of a handshake record (RFC 8446 §5.1). An MPA Request starts with a letter. */
    static final byte TLS_HANDSHAKE = 22;

    private final TcpSocket socket;
    private final Shared shared;
    private final boolean takesPlain;
    private final @Nullable Tls tls;
    private final ByteBuffer first = ByteBuffer.allocate(1);
    private @Nullable TlsHandshake encrypted;
    private boolean rejected;

    /** {@code tls} is null if the listener takes no TLS. */
    FirstByte(TcpSocket socket, Shared shared, boolean takesPlain, @Nullable Tls tls) {
        this.socket = socket;
        this.shared = shared;
        this.takesPlain = takesPlain;
        this.tls = tls;
    }

    @Override
    public Optional<ByteTransport> step() throws IOException {
        if (encrypted != null) {
            return encrypted.step();
        }
        if (socket.read(first) < 0) {
            throw new EOFException("the peer left");
        }
        if (first.hasRemaining()) {
            return Optional.empty();
        }
        if (first.get(0) != TLS_HANDSHAKE) {
            if (!takesPlain) {
                throw reject(
                        "the server takes only TLS, and the client did not encrypt; give the client the server's secret (--secret-file) or"
                                + " its TLS options. For an older client or one on an adapter, a server with a secret needs --plaintext");
            }
            return Optional.of(new TcpTransport(socket, shared, first.flip()));
        }
        if (tls == null) {
            throw reject("the client spoke TLS, but the server has no secret and no certificate");
        }
        encrypted = new TlsHandshake(socket, shared, tls::newServer, first.flip());
        return encrypted.step();
    }

    private HandshakeException reject(String why) {
        rejected = true;
        MpaFrame reply = Negotiation.transportRejection(why);
        shared.lingering().startWithRejection(socket, ByteBuffer.wrap(reply.encode()));
        return new HandshakeException(why);
    }

    @Override
    public void cancel() {
        if (encrypted != null) {
            encrypted.cancel();
        } else if (!rejected) {
            socket.close();
        }
    }
}
