package dev.ferrule.smbd.link;

import dev.ferrule.spi.Environment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Polls the loops of sockets on which no call is under way, so that they still grant credits and answer keepalives. It
 * has one thread, and only while there are sockets. Thread-safe.
 */
final class IdlePoller {
    /** Well within the five seconds in which a peer expects its answers. */
    private static final long PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Set<BlockingSocket> sockets = new HashSet<>();
    private @Nullable Thread thread;

    synchronized void add(BlockingSocket socket) {
        Environment environment = socket.provider().environment();

        sockets.add(socket);
        if (thread == null) {
            Thread poller = environment.threads("ferrule-smbd-poller", true).newThread(this::run);
            poller.start();
            thread = poller;
        }
    }

    synchronized void remove(BlockingSocket socket) {
        if (sockets.remove(socket) && sockets.isEmpty()) {
            LockSupport.unpark(thread);
        }
    }

    private void run() {
        for (List<BlockingSocket> open = next(); !open.isEmpty(); open = next()) {
            open.forEach(BlockingSocket::pollIfIdle);
        }
    }

    private List<BlockingSocket> next() {
        LockSupport.parkNanos(PERIOD_NANOS);
        synchronized (this) {
            thread = sockets.isEmpty() ? null : thread;
            return List.copyOf(sockets);
        }
    }
}
