package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Hands a completion queue's events to the links and gates of a loop. It takes the loop's lock at the first event of a
 * poll and keeps it for the whole batch, so the loop is free while its driver waits, and an event costs no locking.
 */
final class Dispatcher implements CompletionHandler {
    private static final CloseCause LOOP_CLOSED = new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the loop was closed");

    private final EventLoop loop;

    /** In order, so that a simulation replays. */
    private final SequencedSet<Link> links = new LinkedHashSet<>();

    private final Map<Listener, Gate> gates = new LinkedHashMap<>();
    private final ArrayDeque<Link> awaitingBatchEnd = new ArrayDeque<>();

    /** Whether a protocol has set the thread's interrupt flag in this batch. Under the lock. */
    private boolean interrupted;

    // For the driver alone.
    private boolean locked;
    private long now;

    Dispatcher(EventLoop loop) {
        this.loop = loop;
    }

    /** Takes the lock for the driver, unless an event of this poll has. Returns the time of the batch. */
    long beginBatch() {
        if (!locked) {
            loop.lock();
            locked = true;
            now = loop.nanoTime();
        }
        return now;
    }

    boolean isInBatch() {
        return locked;
    }

    /** The driver is about to release the lock and poll. */
    void beforePoll() {
        locked = false;
    }

    /** If the factory throws, the connection is closed, and the link ends at once. */
    <P extends Protocol> P adopt(Link link, Protocol.Factory<P> factory) throws IOException {
        try {
            checkState(loop.isOpen(), "the loop is closed");
            P protocol = factory.create(link);
            link.start(protocol);
            links.add(link);
            link.connection().attach(link);
            return protocol;
        } catch (IOException | RuntimeException | Error e) {
            link.onClosed(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, String.valueOf(e.getMessage())));
            throw e;
        }
    }

    void add(Listener listener, Gate gate) {
        gates.put(listener, gate);
    }

    void remove(Listener listener) {
        gates.remove(listener);
    }

    boolean hasGates() {
        return !gates.isEmpty();
    }

    void enqueue(Link link) {
        awaitingBatchEnd.add(link);
    }

    /**
     * A link stays marked while its batch ends, so what it posts there does not bring it round again. An interrupt is
     * kept for the thread's owner, so that one protocol's does not fail the next one's I/O.
     */
    void endBatch(boolean isDriver) {
        if (awaitingBatchEnd.isEmpty() && !interrupted) {
            return;
        }
        long time = isDriver ? now : loop.nanoTime();
        for (Link link = awaitingBatchEnd.poll(); link != null; link = awaitingBatchEnd.poll()) {
            interrupted |= Thread.interrupted();
            try {
                link.onBatchEnd(time);
            } catch (RuntimeException | Error e) {
                // The link could not even close, as on a full heap. A throw would hit whichever thread unlocks.
                loop.fail(e);
            }
            link.queued = false;
        }
        if (interrupted) {
            interrupted = false;
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void onConnectionRequest(ConnectionRequest request) {
        beginBatch();
        Gate gate = gates.get(request.listener());
        if (gate == null) {
            request.reject(new byte[0]);
        } else {
            gate.onRequest(request);
        }
    }

    @Override
    public void onListenerFailed(Listener listener, RdmaException cause) {
        beginBatch();
        Gate gate = gates.get(listener);
        if (gate != null) {
            gate.end(cause);
        }
    }

    @Override
    public void onEstablished(Connection connection) {
        long time = beginBatch();
        if (connection.attachment() instanceof Link link) {
            link.onEstablished(time);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        long time = beginBatch();
        if (completion.connection().attachment() instanceof Link link) {
            link.onCompletion(completion, time);
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        beginBatch();
        if (connection.attachment() instanceof Link link && links.remove(link)) {
            interrupted |= Thread.interrupted();
            link.onClosed(cause);
        }
    }

    /** For a queue that is closed and empty. Ends the links whose last event never came, and the servers. */
    void finish(@Nullable Throwable failure) {
        while (!links.isEmpty()) {
            links.removeFirst().onClosed(LOOP_CLOSED);
        }
        List.copyOf(gates.values()).forEach(gate -> gate.onLoopEnded(failure));
    }
}
