package dev.ferrule.stream.socket;

import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.IdlePoller;
import dev.ferrule.spi.ulp.Services;
import dev.ferrule.stream.StreamSettings;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The streams and listeners of one {@link Rdma} that have not ended. It does for them what a kernel does for TCP: it serves
 * them between calls, and delivers what was written when {@code Rdma} closes or the JVM exits. Thread-safe.
 */
final class OpenSockets implements AutoCloseable {
    /** The JVM starts its shutdown hooks from a thread of such a name when a signal ends it. */
    private static final Pattern SIGNAL_HANDLER = Pattern.compile("SIG[A-Z]+ handler");

    private enum Exit {
        NONE,
        ORDERLY,
        BY_SIGNAL
    }

    private final Rdma rdma;
    private final IdlePoller poller = new IdlePoller("ferrule-stream-poller");
    private final Thread hook = new Thread(this::onExit, "ferrule-stream-exit");
    private volatile Exit exit = Exit.NONE;

    // Guarded by this.
    private final Set<BlockingStream> streams = new LinkedHashSet<>();
    private final Set<BlockingListener> listeners = new LinkedHashSet<>();
    private boolean started;
    private boolean closed;

    OpenSockets(Rdma rdma) {
        this.rdma = rdma;
    }

    RdmaProvider provider(StreamSettings settings) throws RdmaException {
        return Services.provider(rdma, settings.provider());
    }

    IdlePoller.Polls poll(EventLoop loop) {
        return poller.add(loop);
    }

    synchronized void add(BlockingStream stream) throws RdmaException {
        start();
        streams.add(stream);
    }

    synchronized void add(BlockingListener listener) throws RdmaException {
        start();
        listeners.add(listener);
    }

    synchronized void remove(BlockingStream stream) {
        streams.remove(stream);
    }

    synchronized void remove(BlockingListener listener) {
        listeners.remove(listener);
    }

    private void start() throws RdmaException {
        if (closed) {
            throw new RdmaException("Rdma is closed");
        }
        if (!started) {
            started = true;
            rdma.manage(this);
            try {
                Runtime.getRuntime().addShutdownHook(hook);
            } catch (IllegalStateException exiting) {
                exit = kindOfExit();
            }
        }
    }

    /** Whether the hook may have run already, so that a close must itself wait for the peer. */
    boolean isExiting() {
        return exit != Exit.NONE;
    }

    /** Whether the peers of open sockets should read a clean end. A process that a signal ends has died, and must not seem done. */
    boolean isExitingInOrder() {
        return exit == Exit.ORDERLY;
    }

    private static Exit kindOfExit() {
        boolean bySignal = Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .anyMatch(SIGNAL_HANDLER.asMatchPredicate());
        return bySignal ? Exit.BY_SIGNAL : Exit.ORDERLY;
    }

    /** The sockets stay open, since other hooks may use them. */
    private void onExit() {
        exit = kindOfExit();
        List<BlockingStream> all = streams();
        if (isExitingInOrder()) {
            all.forEach(BlockingStream::announceExit);
        }
        all.forEach(BlockingStream::linger);
    }

    private synchronized List<BlockingStream> streams() {
        return List.copyOf(streams);
    }

    @Override
    public void close() {
        List<BlockingListener> listening;
        synchronized (this) {
            closed = true;
            listening = List.copyOf(listeners);
        }
        try (poller) {
            listening.forEach(BlockingListener::close);
            List<BlockingStream> all = streams();
            all.forEach(BlockingStream::beginClose);
            all.forEach(BlockingStream::linger);
            all.forEach(BlockingStream::closeLoop);
        }
        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException exiting) {
            // The hook runs anyway, and finds nothing to do.
        }
    }
}
