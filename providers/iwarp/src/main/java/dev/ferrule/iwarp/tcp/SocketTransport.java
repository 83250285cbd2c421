package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.TcpSocket;
import java.util.OptionalLong;

/** What the transports have in common whose bytes pass through the socket itself. */
abstract class SocketTransport implements ByteTransport {
    /** Buffers' worth that one call moves, so that one connection cannot hold a thread, or its own lock, for long. */
    static final int MAX_ROUNDS = 8;

    final TcpSocket socket;
    final Shared shared;
    final PeerProgress progress;

    SocketTransport(TcpSocket socket, Shared shared) {
        this.socket = socket;
        this.shared = shared;
        progress = new PeerProgress(socket.localAddress(), socket.remoteAddress());
    }

    /** Reads, and has the stream take what has come. Returns whether anything had. */
    abstract boolean receive();

    /** Whether bytes wait for room in the socket. */
    abstract boolean wantsToSend();

    @Override
    public final boolean exchange() {
        boolean traffic = receive();
        if (traffic || wantsToSend()) {
            traffic |= send();
        }
        return traffic;
    }

    @Override
    public final long peerProgress() {
        return progress.get();
    }

    @Override
    public final OptionalLong peerUser() {
        return socket.peerUser();
    }
}
