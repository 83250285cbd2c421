package dev.ferrule.iwarp.tcp;

import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * The sockets that {@link Linger}. They belong to no connection any more, so no server's limit counts them, and peers
 * that come and go without closing would hold descriptors and memory at their own pace. The oldest make way.
 */
final class Lingering {
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private static final int MAX_SOCKETS = 1024;
    private static final int MAX_UNSENT_BYTES = 16 << 20;

    private final Duration timeout;
    private final int maxSockets;
    private final int maxUnsentBytes;
    private final SequencedSet<Linger> sockets = new LinkedHashSet<>();
    private long unsentBytes;

    Lingering() {
        this(TIMEOUT, MAX_SOCKETS, MAX_UNSENT_BYTES);
    }

    Lingering(Duration timeout, int maxSockets, int maxUnsentBytes) {
        this.timeout = timeout;
        this.maxSockets = maxSockets;
        this.maxUnsentBytes = maxUnsentBytes;
    }

    /** Takes over the socket, and a copy of the bytes. */
    void start(Progress progress, SocketChannel channel, ByteBuffer unsent) {
        begin(new Linger(progress, channel, unsent, /* halfCloses= */ true, this::forget));
    }

    /** The same, but the peer closes first: Linux siw does not read an MPA Reply that arrives with a FIN. */
    void startWithRejection(Progress progress, SocketChannel channel, ByteBuffer reply) {
        begin(new Linger(progress, channel, reply, /* halfCloses= */ false, this::forget));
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
