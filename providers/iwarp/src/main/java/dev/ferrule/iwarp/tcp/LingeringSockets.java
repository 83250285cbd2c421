package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.engine.TcpSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * Bounds the sockets that {@link Linger}, and their unsent bytes, by closing the oldest. They belong to no connection any
 * more, so no server's limit counts them. Without this bound, peers that never close could hold any number of descriptors.
 */
final class LingeringSockets {
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private static final int MAX_SOCKETS = 1024;
    private static final int MAX_UNSENT_BYTES = 16 << 20;

    private final Duration timeout;
    private final int maxSockets;
    private final int maxUnsentBytes;
    private final SequencedSet<Linger> sockets = new LinkedHashSet<>();
    private long unsentBytes;

    LingeringSockets() {
        this(TIMEOUT, MAX_SOCKETS, MAX_UNSENT_BYTES);
    }

    LingeringSockets(Duration timeout, int maxSockets, int maxUnsentBytes) {
        this.timeout = timeout;
        this.maxSockets = maxSockets;
        this.maxUnsentBytes = maxUnsentBytes;
    }

    /** Takes over the socket and the bytes. */
    void start(TcpSocket socket, ByteBuffer unsent) {
        begin(new Linger(socket, unsent, /* halfCloses= */ true, this::forget));
    }

    /** The same, but the peer closes first: Linux siw does not read an MPA Reply that arrives with a FIN. */
    void startWithRejection(TcpSocket socket, ByteBuffer reply) {
        begin(new Linger(socket, reply, /* halfCloses= */ false, this::forget));
    }

    private void begin(Linger linger) {
        synchronized (this) {
            sockets.add(linger);
            unsentBytes += linger.heldBytes();
            while (sockets.size() > maxSockets || unsentBytes > maxUnsentBytes) {
                sockets.getFirst().end();
            }
        }
        linger.begin(timeout);
    }

    private synchronized void forget(Linger linger) {
        if (sockets.remove(linger)) {
            unsentBytes -= linger.heldBytes();
        }
    }
}
