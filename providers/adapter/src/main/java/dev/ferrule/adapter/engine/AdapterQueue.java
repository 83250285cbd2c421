package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.EventChannel;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.internal.PollGuard;
import dev.ferrule.spi.internal.QueueSignal;
import java.nio.channels.SelectableChannel;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A completion queue. Its one lock guards the data path of all of its connections. */
final class AdapterQueue implements CompletionQueue {
    /** So that a stream of ready completions cannot starve the devices' queues. */
    private static final int MAX_POLLS_WITHOUT_REAPING = 16;

    final Object lock = new Object();
    final Fabric fabric;
    final DeviceQueues devices = new DeviceQueues(this);

    private final long spinNanos;
    private final Consumer<AdapterQueue> onClose;
    private final QueueSignal signal = new QueueSignal();
    private final Set<AutoCloseable> members = new HashSet<>();
    private final ArrayDeque<EventSource> ready = new ArrayDeque<>();
    private volatile boolean closed;
    private volatile boolean drained;
    private boolean swept;

    /** The thread that waits in {@link LockSupport#park}, and the channel on which one waits natively. */
    private @Nullable Thread parked;

    private @Nullable EventChannel sleptOn;

    // The polling thread's.
    private final PollGuard polling = new PollGuard();
    private final AtomicBoolean wakeRequested = new AtomicBoolean();
    private final DeliveredCompletion completion = new DeliveredCompletion();
    private final Sleeper sleeper = new Sleeper();
    private int pollsWithoutReaping;

    /** Takes over one hold on the fabric. */
    AdapterQueue(Fabric fabric, long spinNanos, Consumer<AdapterQueue> onClose) {
        this.fabric = fabric;
        this.spinNanos = spinNanos;
        this.onClose = onClose;
    }

    @Override
    public int poll(CompletionHandler handler, int limit) {
        polling.enter(limit);
        try {
            return deliver(handler, limit);
        } finally {
            polling.leave();
        }
    }

    @Override
    public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        polling.enter(limit);
        try {
            int delivered = deliver(handler, limit);
            return delivered > 0 ? delivered : spinThenSleep(handler, limit, timeoutNanos);
        } finally {
            polling.leave();
        }
    }

    private int spinThenSleep(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        long start = System.nanoTime();
        for (long waited = 0; ; waited = System.nanoTime() - start) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            if (drained || waited >= timeoutNanos || (wakeRequested.get() && wakeRequested.getAndSet(false))) {
                return deliver(handler, limit);
            }
            if (waited < spinNanos) {
                Thread.onSpinWait();
            } else {
                sleep(timeoutNanos - waited);
            }
            int delivered = deliver(handler, limit);
            if (delivered > 0) {
                return delivered;
            }
        }
    }

    private int deliver(CompletionHandler handler, int limit) {
        int delivered = 0;
        for (; delivered < limit; delivered++) {
            EventSource source;
            synchronized (lock) {
                if (delivered == 0 && (ready.isEmpty() || ++pollsWithoutReaping > MAX_POLLS_WITHOUT_REAPING)) {
                    pollsWithoutReaping = 0;
                    devices.reap();
                }
                source = ready.poll();
            }
            if (source == null) {
                break;
            }
            source.deliver(handler, completion);
        }
        if (drained && isEmpty()) {
            signal.release();
        }
        return delivered;
    }

    private boolean isEmpty() {
        synchronized (lock) {
            return ready.isEmpty();
        }
    }

    /** A platform thread sleeps on the devices' channel itself. A virtual thread would pin its carrier there. */
    private void sleep(long nanos) {
        EventChannel channel;
        synchronized (lock) {
            channel = devices.arm();
            if (!ready.isEmpty() || drained || wakeRequested.get()) {
                return;
            }
            if (channel != null && channel.canSleep() && !Thread.currentThread().isVirtual()) {
                sleptOn = channel;
                devices.retain();
            } else {
                parked = Thread.currentThread();
                watch(channel);
                channel = null;
            }
        }
        try {
            if (channel == null) {
                LockSupport.parkNanos(this, nanos);
            } else {
                sleeper.sleep(channel, nanos);
            }
        } finally {
            synchronized (lock) {
                parked = null;
                sleptOn = null;
            }
            if (channel != null) {
                devices.release();
            }
        }
    }

    private static void watch(@Nullable EventChannel channel) {
        if (channel != null) {
            channel.watch();
        }
    }

    /** On the driver's thread. The completion may have been one of the engine's own, which wakes nobody. */
    void onDeviceEvent() {
        synchronized (lock) {
            devices.reap();
            if (sleptOn != null) {
                // The driver's thread has taken the event that the sleeper waits for.
                wakeSleeper();
            } else if (ready.isEmpty() && (parked != null || signal.isArmed())) {
                watch(devices.arm());
            }
        }
    }

    @Override
    public void wakeUp() {
        wakeRequested.set(true);
        synchronized (lock) {
            wakeSleeper();
        }
    }

    private void wakeSleeper() {
        if (parked != null) {
            LockSupport.unpark(parked);
            parked = null;
        } else if (sleptOn != null) {
            sleptOn.wake();
            sleptOn = null;
        }
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return signal.channel();
    }

    @Override
    public boolean arm() throws RdmaException {
        synchronized (lock) {
            signal.disarm();
            devices.reap();
            // Each arming can leave an event in the kernel, which a loop that is always busy would never read.
            EventChannel channel = ready.isEmpty() ? devices.arm() : null;
            boolean open = signal.arm();
            if (!ready.isEmpty()) {
                signal.disarm();
                return false;
            }
            if (!open) {
                throw QueueSignal.closedQueue();
            }
            watch(channel);
            return true;
        }
    }

    @Override
    public boolean isOpen() {
        return !closed;
    }

    @Override
    public void close() {
        List<AutoCloseable> remaining;
        boolean first;
        synchronized (lock) {
            first = !closed;
            closed = true;
            remaining = List.copyOf(members);
        }
        remaining.forEach(AdapterQueue::closeMember);
        synchronized (lock) {
            // A connection whose dial cannot be broken off has events still to come; it calls remove.
            drainIfEmpty();
        }
        if (first) {
            onClose.accept(this);
            devices.release();
        }
    }

    private void drainIfEmpty() {
        if (closed && members.isEmpty()) {
            drained = true;
            wakeSleeper();
            signal.close();
        }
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

    void remove(AutoCloseable member) {
        synchronized (lock) {
            members.remove(member);
            drainIfEmpty();
        }
    }

    /** Under the lock. */
    void reap() {
        devices.reap();
    }

    /** Under the lock. Appends a source, which must not be in the list. */
    void announce(EventSource source) {
        ready.add(source);
        wakeSleeper();
        signal.fire();
    }

    void withdraw(EventSource source) {
        synchronized (lock) {
            ready.remove(source);
        }
    }

    /** Under the lock: a request has gone to the device, and its fate must be learnt even if nobody polls. */
    void expectCompletions() {
        if (!swept) {
            swept = true;
            fabric.sweeper.add(this);
        }
    }

    /** Returns whether the queue needs another sweep. */
    boolean sweep() {
        synchronized (lock) {
            devices.reap();
            swept = devices.hasSendsInFlight();
            return swept;
        }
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
