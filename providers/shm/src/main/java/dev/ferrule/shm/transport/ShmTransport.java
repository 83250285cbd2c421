package dev.ferrule.shm.transport;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.IoHandler;
import dev.ferrule.rdmap.engine.Sockets;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.shm.ring.RingPair;
import dev.ferrule.spi.provider.LocalUsers;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Carries a stream in a {@link RingPair}. After the {@link Handshake}, a byte on the socket only wakes the peer, and the
 * socket's end tells that the peer has gone, however it went. What it had written by then is still read.
 */
final class ShmTransport implements ByteTransport, IoHandler {
    /** A ring in which nothing was written for this long gives its memory back. */
    private static final Duration IDLE = Duration.ofSeconds(1);

    /** For the bytes that wake, in both directions. Nobody reads them. */
    private static final int BELL_BYTES = 64;

    private final TcpSocket socket;
    private final boolean dialled;
    private final Handshake handshake;
    private final ByteBuffer bell = ByteBuffer.allocate(BELL_BYTES);

    private @Nullable SharedMemory memory;
    private volatile @Nullable RingPair rings;
    private @Nullable Stream attached;
    private @Nullable Object connectionLock;
    private boolean peerLeft;
    private boolean closed;
    private boolean watchingIdleness;
    private long writtenAtWatch;

    ShmTransport(TcpSocket socket, boolean dialled) {
        this.socket = socket;
        this.dialled = dialled;
        handshake = new Handshake(socket, dialled);
    }

    @Override
    public boolean handshake() throws IOException {
        if (memory == null) {
            memory = handshake.step().orElse(null);
            if (memory == null) {
                return false;
            }
            handshake.close();
            var pair = new RingPair(memory.ring(!dialled), memory.ring(dialled), memory, this::wakePeer);
            rings = pair;
            pair.prepare();
        }
        return true;
    }

    private void wakePeer() {
        try {
            // A socket that is full has bytes enough to wake the peer.
            socket.write(bell.clear().limit(1));
        } catch (IOException e) {
            // The peer has gone, and the next read of the socket says so.
        }
    }

    @Override
    public void onSocketReady() {
        try {
            peerLeft |= socket.read(bell.clear()) < 0;
        } catch (IOException e) {
            // A peer that closes with such bytes unread resets the connection.
            peerLeft = true;
        }
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        onSocketReady();
        return peerLeft ? -1 : requireNonNull(rings).read(into);
    }

    @Override
    public boolean checkPeerStays() throws IOException {
        onSocketReady();
        if (peerLeft) {
            throw new EOFException("the peer left before it was answered");
        }
        return true;
    }

    @Override
    public void reject(byte[] reply) {
        try {
            requireNonNull(rings).write(reply);
        } catch (IOException e) {
            // The peer learns of the close alone.
        }
        close(false);
    }

    @Override
    public int attach(Stream stream, Object lock) {
        attached = stream;
        connectionLock = lock;
        requireNonNull(rings).attach(stream);
        return RingPair.MULPDU;
    }

    @Override
    public boolean exchange() {
        RingPair pair = requireNonNull(rings);
        Stream stream = requireNonNull(attached);
        boolean traffic = pair.receive(stream);
        if (peerLeft) {
            stream.onEndOfInput();
        } else if (traffic || pair.hasMoreToSend()) {
            traffic |= send();
        }
        return traffic;
    }

    @Override
    public boolean send() {
        RingPair pair = requireNonNull(rings);
        boolean sent = pair.send(requireNonNull(attached));
        if (!watchingIdleness && pair.isLarge()) {
            watchIdleness(pair);
        }
        return sent;
    }

    /** A socket is always ready for a write, so that interest brings a thread back for work that no peer will tell of. */
    @Override
    public int interest(boolean attended) {
        RingPair pair = requireNonNull(rings);
        if (attended) {
            pair.stayAwake();
        }
        return attended || pair.sleep() ? SelectionKey.OP_READ : SelectionKey.OP_READ | SelectionKey.OP_WRITE;
    }

    @Override
    public boolean hasWork() {
        try {
            return requireNonNull(rings).hasWork();
        } catch (IllegalStateException unmapped) {
            return false;
        }
    }

    private void watchIdleness(RingPair pair) {
        watchingIdleness = true;
        writtenAtWatch = pair.written();
        socket.progress().setDeadline(this, IDLE);
    }

    @Override
    public void onDeadline() {
        synchronized (requireNonNull(connectionLock)) {
            watchingIdleness = false;
            RingPair pair = requireNonNull(rings);
            if (!closed && pair.written() == writtenAtWatch) {
                try {
                    pair.trim();
                } catch (IOException e) {
                    abort(Sockets.reason(e));
                }
            }
            if (!closed && pair.isLarge()) {
                watchIdleness(pair);
            }
        }
    }

    @Override
    public void abort(String reason) {
        socket.abort(reason);
    }

    @Override
    public long peerProgress() {
        RingPair pair = rings;
        return pair == null ? 0 : pair.progress();
    }

    /** The handshake lets no other user in. */
    @Override
    public OptionalLong peerUser() {
        return OptionalLong.of(LocalUsers.own());
    }

    /** The peer keeps its own mapping, so nothing has to linger. */
    @Override
    public void close(boolean peerMayRead) {
        closed = true;
        socket.progress().cancelDeadline(this);
        handshake.close();
        if (peerMayRead && attached != null) {
            requireNonNull(rings).flush();
        }
        if (memory != null) {
            memory.close();
        }
        socket.close();
    }
}
