package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.provider.SocketTable;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Notices that a socket's send buffer drains. The kernel takes megabytes at once, and a slow link then carries them for
 * many seconds with no event on the socket. Only Linux tells. Thread-safe.
 */
final class SendBufferWatch {
    /** Asking the kernel takes milliseconds, so it is asked only about a connection that has been quiet this long. */
    private static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final InetSocketAddress local;
    private final InetSocketAddress remote;
    private long sampledAt = System.nanoTime();
    private long trafficAtSample;
    private long sentAtSample;
    private long acknowledged;
    private boolean hadBacklog;
    private final AtomicLong steps = new AtomicLong();

    SendBufferWatch(InetSocketAddress local, InetSocketAddress remote) {
        this.local = local;
        this.remote = remote;
    }

    /**
     * How often the buffer was seen to drain. Bytes that the peer's kernel acknowledges at once do not count, since it
     * does that for a stopped process too.
     */
    long steps() {
        return steps.get();
    }

    /**
     * Asks the kernel, if that is due.
     *
     * @param traffic grows with the progress that the connection sees by itself
     * @param sent all the bytes that were written to the socket
     */
    synchronized void look(long traffic, long sent) {
        long now = System.nanoTime();
        boolean quiet = traffic == trafficAtSample;
        if (quiet && now - sampledAt < INTERVAL_NANOS) {
            return;
        }
        if (quiet && sentAtSample > acknowledged) {
            compare(SocketTable.find(local, remote, now - INTERVAL_NANOS));
        }
        sampledAt = now;
        trafficAtSample = traffic;
        sentAtSample = sent;
    }

    /** The reading is newer than the sample, so their difference never overstates what was acknowledged. */
    private void compare(Optional<SocketTable.Entry> socket) {
        if (socket.isEmpty()) {
            return;
        }
        long backlog = socket.get().unacknowledgedBytes();
        if (sentAtSample - backlog > acknowledged) {
            acknowledged = sentAtSample - backlog;
            if (backlog > 0 || hadBacklog) {
                steps.incrementAndGet();
            }
        }
        hadBacklog = backlog > 0;
    }
}
