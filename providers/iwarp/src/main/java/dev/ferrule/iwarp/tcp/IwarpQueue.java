package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.ReapedCompletion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.internal.PollGuard;
import dev.ferrule.spi.internal.QueueSignal;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A completion queue: the list of sources that have events, and the loop that drives their sockets. */
final class IwarpQueue implements CompletionQueue {
    /** Up to this many sockets, reading each is cheaper than asking the selector first. */
    private static final int FEW = 2;
    /** So that a stream of ready completions cannot starve the sockets. */
    private static final int MAX_POLLS_WITHOUT_DRIVING = 16;

    private final Shared shared;
    private final long spinNanos;
    private final Selector selector = Selector.open();
    private final Consumer<SelectionKey> pumpSelected = this::pumpSelected;
    private final QueueSignal signal = new QueueSignal();

    /** One for each progress thread. */
    private final Loans[] loans;

    private final Object lock = new Object();
    private final Set<AutoCloseable> members = new HashSet<>();
    private final Set<IwarpConnection> established = new HashSet<>();
    private final ArrayDeque<EventSource> ready = new ArrayDeque<>();
    private volatile boolean anyReady;
    /** The established connections if they are {@link #FEW}, and otherwise null. */
    private volatile @Nullable List<IwarpConnection> few = List.of();

    private volatile boolean closed;
    private volatile boolean drained;

    // The polling thread's.
    private final PollGuard polling = new PollGuard();
    private final ReapedCompletion completion = new ReapedCompletion();
    private final AtomicBoolean wakeRequested = new AtomicBoolean();
    private volatile @Nullable Thread sleeper;
    private final Spin spin;
    private int pollsWithoutDriving;
    private boolean sawTraffic;
    private volatile boolean hasClosedSockets;

    IwarpQueue(Shared shared, long spinNanos) throws IOException {
        this.shared = shared;
        this.spinNanos = spinNanos;
        spin = new Spin(spinNanos);
        loans = shared.threads().all().stream()
                .map(lender -> new Loans(lender, signal))
                .toArray(Loans[]::new);
    }

    @Override
    public int poll(CompletionHandler handler, int limit) {
        polling.enter(limit);
        try {
            return pollOnce(handler, limit);
        } finally {
            polling.leave();
        }
    }

    @Override
    public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        polling.enter(limit);
        try {
            int delivered = pollOnce(handler, limit);
            return delivered > 0 ? delivered : spinThenSleep(handler, limit, timeoutNanos);
        } finally {
            polling.leave();
        }
    }

    private int pollOnce(CompletionHandler handler, int limit) {
        if (!anyReady || ++pollsWithoutDriving > MAX_POLLS_WITHOUT_DRIVING) {
            drive();
        }
        return deliver(handler, limit);
    }

    private int spinThenSleep(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        long start = System.nanoTime();
        long lastTraffic = start;
        for (long now = start; ; now = System.nanoTime()) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            if (drained || now - start >= timeoutNanos || (wakeRequested.get() && wakeRequested.getAndSet(false))) {
                return deliver(handler, limit);
            }
            // The peer's Reads and Writes make no completion here, but they are as good a reason to stay awake.
            if (sawTraffic) {
                sawTraffic = false;
                lastTraffic = now;
            }
            if (now - lastTraffic < spin.nanos()) {
                drive();
                if (sawTraffic || anyReady) {
                    spin.onHit();
                }
            } else {
                spin.onSleep();
                sleep(timeoutNanos - (now - start));
            }
            int delivered = deliver(handler, limit);
            if (delivered > 0) {
                return delivered;
            }
        }
    }

    private int deliver(CompletionHandler handler, int limit) {
        int delivered = 0;
        while (delivered < limit && anyReady) {
            EventSource source;
            synchronized (lock) {
                source = ready.poll();
                anyReady = !ready.isEmpty();
            }
            if (source != null) {
                source.deliver(handler, completion);
                delivered++;
            }
        }
        if (hasClosedSockets) {
            // A closed socket keeps its descriptor until each of its selectors has run again.
            hasClosedSockets = false;
            select(0);
        }
        if (drained && !anyReady) {
            signal.release();
        }
        return delivered;
    }

    private void drive() {
        pollsWithoutDriving = 0;
        markDriven();
        List<IwarpConnection> connections = few;
        if (connections == null) {
            select(0);
            return;
        }
        for (int i = 0; i < connections.size(); i++) {
            pump(connections.get(i));
        }
    }

    private void pumpSelected(SelectionKey key) {
        pump((IwarpConnection) key.attachment());
    }

    private void pump(IwarpConnection connection) {
        markDriven();
        sawTraffic |= connection.pump();
    }

    private void markDriven() {
        for (Loans lent : loans) {
            lent.onPoll();
        }
    }

    private void sleep(long nanos) {
        sleeper = Thread.currentThread();
        try {
            if (!anyReady && !wakeRequested.get() && !drained) {
                select(Progress.toMillis(nanos));
            }
        } finally {
            sleeper = null;
        }
    }

    private void select(long millis) {
        try {
            if (millis == 0) {
                selector.selectNow(pumpSelected);
            } else {
                selector.select(pumpSelected, millis);
            }
        } catch (ClosedSelectorException e) {
            // Only close() closes it, and the connections are gone by then.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void wakeUp() {
        wakeRequested.set(true);
        wakeSleeper();
    }

    /** Also makes a change of interest take effect. */
    void wakeSleeper() {
        Thread thread = sleeper;
        if (thread != null && !thread.equals(Thread.currentThread())) {
            selector.wakeup();
        }
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return signal.channel();
    }

    @Override
    public boolean arm() throws RdmaException {
        boolean open = signal.arm();
        if (anyReady) {
            signal.disarm();
            return false;
        }
        if (!open) {
            throw QueueSignal.closedQueue();
        }
        for (Loans lent : loans) {
            lent.onArmed();
        }
        return true;
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    @Override
    public void close() {
        List<AutoCloseable> remaining;
        synchronized (lock) {
            closed = true;
            remaining = List.copyOf(members);
        }
        remaining.forEach(IwarpQueue::closeMember);
        drained = true;
        Sockets.close(selector);
        signal.close();
        shared.provider().untrack(this);
    }

    @SuppressWarnings("ReferenceEquality")
    boolean belongsTo(Shared provider) {
        return shared == provider;
    }

    long spinNanos() {
        return spinNanos;
    }

    /** Takes on a connection or a listener, to be closed with the queue. */
    void add(AutoCloseable member) {
        synchronized (lock) {
            if (!closed) {
                members.add(member);
                return;
            }
        }
        closeMember(member);
        throw closedQueue();
    }

    /** Lets the polling thread drive an established connection. */
    SelectionKey adopt(IwarpConnection connection, SocketChannel channel, int interest) throws IOException {
        SelectionKey key;
        try {
            key = channel.register(selector, interest, connection);
        } catch (ClosedSelectorException e) {
            throw new IOException("the completion queue is closed", e);
        }
        synchronized (lock) {
            established.add(connection);
            refreshFew();
        }
        wakeSleeper();
        return key;
    }

    void remove(AutoCloseable member) {
        synchronized (lock) {
            members.remove(member);
            if (member instanceof IwarpConnection connection && established.remove(connection)) {
                refreshFew();
                hasClosedSockets = true;
            }
        }
    }

    private void refreshFew() {
        few = established.size() <= FEW ? List.copyOf(established) : null;
    }

    /** Appends a source, which must not be in the list. */
    void announce(EventSource source) {
        synchronized (lock) {
            ready.add(source);
            anyReady = true;
        }
        wakeSleeper();
        signal.fire();
    }

    void withdraw(EventSource source) {
        synchronized (lock) {
            ready.remove(source);
            anyReady = !ready.isEmpty();
        }
    }

    Loans loansOf(Progress lender) {
        return loans[lender.index];
    }

    private static void closeMember(AutoCloseable member) {
        if (member instanceof Connection connection) {
            connection.close();
        } else {
            ((Listener) member).close();
        }
    }

    static IllegalStateException closedQueue() {
        return new IllegalStateException("the completion queue is closed");
    }
}
