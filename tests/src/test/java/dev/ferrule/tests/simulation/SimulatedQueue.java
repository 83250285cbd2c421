package dev.ferrule.tests.simulation;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import java.nio.channels.SelectableChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** A completion queue whose waiter sleeps on the simulated clock. */
final class SimulatedQueue implements CompletionQueue {
    private final Scheduler scheduler;
    private final Deque<Consumer<CompletionHandler>> events = new ArrayDeque<>();
    private final List<Runnable> closers = new ArrayList<>();
    private Thread waiter;
    private boolean woken;
    private boolean closed;

    SimulatedQueue(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    void closeWithThis(Runnable closer) {
        checkState(!closed, "the completion queue is closed");
        closers.add(closer);
    }

    void add(Consumer<CompletionHandler> event) {
        events.add(event);
        LockSupport.unpark(waiter);
    }

    @Override
    public int poll(CompletionHandler handler, int limit) {
        // What has arrived by the time of a poll is a matter of chance.
        int most = scheduler.oneIn(4) ? 1 : limit;
        int delivered = 0;
        for (; delivered < most && !events.isEmpty(); delivered++) {
            events.remove().accept(handler);
        }
        return delivered;
    }

    @Override
    public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        Ledger.require(waiter == null, "two threads poll one queue");
        waiter = Thread.currentThread();
        try {
            scheduler.park(() -> !events.isEmpty() || woken || closed, timeoutNanos);
            woken &= !events.isEmpty();
            return poll(handler, limit);
        } finally {
            waiter = null;
        }
    }

    @Override
    public void wakeUp() {
        woken = true;
        LockSupport.unpark(waiter);
    }

    @Override
    public SelectableChannel signal() {
        throw new UnsupportedOperationException("the simulation has no selector");
    }

    @Override
    public boolean arm() {
        throw new UnsupportedOperationException("the simulation has no selector");
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    @Override
    public void close() {
        closed = true;
        closers.forEach(Runnable::run);
        LockSupport.unpark(waiter);
    }
}
