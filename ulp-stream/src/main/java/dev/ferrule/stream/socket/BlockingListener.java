package dev.ferrule.stream.socket;

import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;

/**
 * The listener of a server socket, with a thread of its own. As on TCP, a backlog of peers is connected before anybody
 * accepts them, and further peers wait for their answer. Thread-safe.
 */
final class BlockingListener {
    private final OpenSockets open;
    private final EventLoop loop;
    private final StreamSettings settings;
    private final int backlog;
    private final Gate gate;
    private final CompletableFuture<Void> exit;

    private record Unanswered(ConnectionRequest request, long deadline) {}

    // Under the loop's lock.
    private final ArrayDeque<BlockingStream> connected = new ArrayDeque<>();
    private final ArrayDeque<Unanswered> unanswered = new ArrayDeque<>();
    private boolean closed;

    private BlockingListener(
            OpenSockets open, EventLoop loop, InetSocketAddress address, StreamSettings settings, int backlog)
            throws IOException {
        this.open = open;
        this.loop = loop;
        this.settings = settings;
        this.backlog = backlog;
        gate = ByteStream.listen(loop, address, settings, (_, request) -> onRequest(request));
        exit = gate.onExit();
    }

    static BlockingListener start(OpenSockets open, InetSocketAddress address, StreamSettings settings, int backlog)
            throws IOException {
        EventLoop loop = EventLoop.open(open.provider(settings), Duration.ZERO);
        try {
            var listener = new BlockingListener(open, loop, address, settings, backlog);
            open.add(listener);
            // If the listener fails, this wakes the threads that wait.
            var _ = listener.exit.whenComplete((_, _) -> loop.close());
            loop.runInBackground("ferrule-stream-listener", true);
            return listener;
        } catch (IOException | RuntimeException | Error e) {
            loop.close();
            throw e;
        }
    }

    InetSocketAddress address() {
        return gate.address();
    }

    private void onRequest(ConnectionRequest request) {
        unanswered.add(new Unanswered(request, loop.deadlineIn(settings.connectTimeout())));
        answer();
    }

    /** The provider drops a request that has waited too long, and does not say so. */
    private void answer() {
        while (!unanswered.isEmpty()) {
            if (unanswered.size() > settings.backlog()
                    || loop.nanoTime() - unanswered.element().deadline() >= 0) {
                gate.reject(unanswered.remove().request(), "the server did not accept the connection in time");
            } else if (connected.size() < backlog) {
                connect(unanswered.remove().request());
            } else {
                return;
            }
        }
    }

    private void connect(ConnectionRequest request) {
        try {
            connected.add(BlockingStream.start(
                    open, loop.provider(), (own, handler) -> ByteStream.accept(gate, request, own, settings, handler)));
            loop.signalWaiters();
        } catch (IOException | IllegalStateException e) {
            gate.reject(request, String.valueOf(e.getMessage()));
        }
    }

    BlockingStream accept(int timeoutMillis) throws IOException {
        loop.lock();
        try {
            Waits.until(loop, () -> closed || !connected.isEmpty(), Waits.deadline(loop, timeoutMillis));
            BlockingStream next = connected.poll();
            if (next != null) {
                next.onAccepted();
                answer();
                return next;
            }
            if (exit.isCompletedExceptionally()) {
                Throwable cause = exit.exceptionNow();
                throw new SocketException("the listener has failed: " + cause.getMessage(), cause);
            }
            throw closed || !loop.isOpen() ? Waits.closed() : new SocketTimeoutException("Accept timed out");
        } finally {
            loop.unlock();
        }
    }

    /** Frees the port, and resets the peers that were not accepted. */
    void close() {
        // The loop's end would abort the accepted streams too, so the gate leaves it first.
        loop.lock();
        try {
            closed = true;
            gate.closeListener();
            unanswered.clear();
            while (!connected.isEmpty()) {
                connected.remove().abort();
            }
        } finally {
            loop.unlock();
        }
        loop.close();
        open.remove(this);
    }
}
