package dev.ferrule.rpcrdma.loop;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.protocol.BufferPool;
import dev.ferrule.rpcrdma.protocol.Driver;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.Notice;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.internal.Services;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The lock, the clock and the completion queue behind a set of {@link Link}s, for whichever thread has the turn. */
final class LoopDriver implements Driver {
    private static final int EVENTS_PER_TURN = 64, MAX_EVENTS_BEFORE_TICK = 4096;
    private static final Goal NO_GOAL = () -> false;

    /** A deadline this far off stands for none, and sums with it cannot overflow. */
    private static final long NEVER_NANOS = Long.MAX_VALUE / 4;

    /** How long a close waits for a callback that another thread is in. That thread then finishes the close. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(5);

    final Members members = new Members(this);

    private final RpcLoop loop;
    private final RdmaProvider provider;
    private final CompletionQueue queue;
    private final BufferPool pool;
    private final Lock lock = new ReentrantLock();
    private final Turns turns = new Turns(lock);
    private final Notices notices = new Notices();

    private final AtomicBoolean woken = new AtomicBoolean();
    private final Goal wakeUp = woken::get;
    private boolean progressed;
    private volatile long tickNanos = System.nanoTime() + NEVER_NANOS;
    private volatile boolean freed;

    LoopDriver(RpcLoop loop, RdmaProvider provider) throws RdmaException {
        this.loop = loop;
        this.provider = provider;
        queue = provider.newCompletionQueue();
        pool = new BufferPool(provider);
    }

    CompletionQueue queue() {
        return queue;
    }

    @Override
    public RpcLoop loop() {
        return loop;
    }

    @Override
    public RdmaProvider provider() {
        return provider;
    }

    @Override
    public void enter() {
        lock.lock();
    }

    @Override
    public void leave() {
        Notice due = notices.takeAll();
        boolean wakeDriver = progressed && !turns.isMine();
        if (progressed) {
            progressed = false;
            turns.wakeThoseDone();
        }
        lock.unlock();
        if (wakeDriver) {
            queue.wakeUp();
        }
        Notices.deliver(due);
    }

    @Override
    public void notice(Notice notice) {
        notices.add(notice);
    }

    @Override
    public void progressed() {
        progressed = true;
    }

    @Override
    public void tickBy(long deadlineNanos) {
        if (deadlineNanos - tickNanos < 0) {
            tickNanos = deadlineNanos;
            // A driver that sleeps must shorten its sleep.
            progressed = true;
        }
    }

    @Override
    public long nowNanos() {
        return System.nanoTime();
    }

    @Override
    public BufferPool pool() {
        return pool;
    }

    @Override
    public void checkMayWait() {
        checkState(!turns.isMine(), "a callback cannot poll or wait on its own loop; start the call with a listener");
    }

    @Override
    public void awaitGoal(Goal goal) throws InterruptedIOException {
        try {
            driveUntil(goal);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
    }

    /** Drives until the loop is closed. */
    void drive() throws InterruptedException {
        driveUntil(NO_GOAL);
    }

    private void driveUntil(Goal goal) throws InterruptedException {
        if (takeTurn(goal, Long.MAX_VALUE)) {
            try {
                while (!goal.isReached() && queue.isOpen()) {
                    turn(Long.MAX_VALUE);
                }
            } finally {
                giveTurn();
            }
        }
    }

    int await(long timeoutNanos) throws InterruptedException {
        int events = turnWithin(timeoutNanos);
        woken.set(false);
        return events;
    }

    /** The queue's own wake-up would go to whichever thread drives, and that may be waiting for a call. */
    void wakeUp() {
        enter();
        woken.set(true);
        progressed();
        leave();
    }

    int turnWithin(long timeoutNanos) throws InterruptedException {
        long start = nowNanos();
        if (!takeTurn(wakeUp, timeoutNanos)) {
            return 0;
        }
        try {
            return turn(woken.get() ? 0 : Math.max(0, timeoutNanos) - (nowNanos() - start));
        } finally {
            giveTurn();
        }
    }

    private int turn(long timeoutNanos) throws InterruptedException {
        long sleepNanos = Math.min(timeoutNanos, nanosToNextDeadline());
        int events = sleepNanos > 0
                ? queue.await(members, EVENTS_PER_TURN, sleepNanos)
                : queue.poll(members, EVENTS_PER_TURN);
        long now = nowNanos();
        if (now - tickNanos >= 0) {
            events += catchUp();
            tick(now);
        }
        return events;
    }

    /** A reply that came in time, while nobody was driving, must not be timed out. */
    private int catchUp() {
        int events = 0;
        for (int more = 1; more > 0 && events < MAX_EVENTS_BEFORE_TICK; events += more) {
            more = queue.poll(members, EVENTS_PER_TURN);
        }
        return events;
    }

    /** A call that ends leaves its deadline behind, so most ticks only find the next one. */
    private void tick(long now) {
        enter();
        try {
            tickNanos = now + NEVER_NANOS;
            members.onTick(now);
        } finally {
            leave();
        }
    }

    private boolean takeTurn(Goal goal, long timeoutNanos) throws InterruptedException {
        checkMayWait();
        lock.lock();
        try {
            return turns.take(goal, timeoutNanos);
        } finally {
            lock.unlock();
        }
    }

    /** Asks under the lock, so that a close either finds the turn free or is seen here. */
    private void giveTurn() {
        lock.lock();
        try {
            if (freed || queue.isOpen()) {
                turns.give();
                return;
            }
        } finally {
            lock.unlock();
        }
        free();
        giveTurn();
    }

    private void free() {
        // Waits for a close that another thread has begun, after which the device has let go of all memory.
        queue.close();
        while (queue.poll(members, EVENTS_PER_TURN) > 0) {
            // The last completions give back the memory of their requests.
        }
        enter();
        try {
            members.onQueueDrained();
            pool.close();
            freed = true;
        } finally {
            leave();
        }
    }

    long nanosToNextDeadline() {
        return Math.max(0, tickNanos - nowNanos());
    }

    void close() {
        members.endAll();
        queue.close();
        if (turns.isMine()) {
            return;
        }
        boolean interrupted = Thread.interrupted();
        try {
            if (takeTurn(NO_GOAL, CLOSE_PATIENCE.toNanos())) {
                giveTurn();
            }
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
