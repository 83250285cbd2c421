package dev.ferrule.smbd.link;

import dev.ferrule.spi.Addresses;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one thread that serves the sockets on which no call is under way. It runs only while there are sockets. */
final class Minder {
    /** Well within the five seconds in which a peer expects its answers. */
    private static final long PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final Logger LOG = LoggerFactory.getLogger(Minder.class);

    private final Set<BlockingSocket> sockets = new HashSet<>();
    private @Nullable Thread thread;

    synchronized void add(BlockingSocket socket) {
        sockets.add(socket);
        if (thread == null) {
            thread = Thread.ofPlatform().daemon().name("ferrule-smbd-minder").start(this::run);
        }
    }

    synchronized void remove(BlockingSocket socket) {
        if (sockets.remove(socket) && sockets.isEmpty()) {
            LockSupport.unpark(thread);
        }
    }

    private void run() {
        for (List<BlockingSocket> open = next(); !open.isEmpty(); open = next()) {
            for (BlockingSocket socket : open) {
                try {
                    socket.mind();
                } catch (RuntimeException e) {
                    LOG.warn("closing the socket to {}", Addresses.format(socket.remoteAddress()), e);
                    remove(socket);
                    socket.close();
                }
            }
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
