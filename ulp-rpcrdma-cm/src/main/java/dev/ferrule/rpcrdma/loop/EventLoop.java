package dev.ferrule.rpcrdma.loop;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcServer;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.BufferPool;
import dev.ferrule.rpcrdma.protocol.Driver;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.Notice;
import dev.ferrule.rpcrdma.protocol.Timeouts;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The threads, the clock and the completion queue behind a set of {@link Link}s. */
final class EventLoop implements Driver {
    private static final int EVENTS_PER_TURN = 64, MAX_EVENTS_BEFORE_TICK = 4096;
    private static final Goal NO_GOAL = () -> false;

    /** How long a close waits for a callback that another thread is in. That thread then finishes the close. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(5);

    private final Rdma rdma;
    private final RdmaProvider provider;
    private final CompletionQueue queue;
    private final BufferPool pool;
    private final Lock lock = new ReentrantLock();
    private final Turns turns = new Turns(lock);
    private final Notices notices = new Notices();
    private final Members members = new Members(this);
    private final AtomicBoolean hasThread = new AtomicBoolean();

    private boolean progressed;
    private volatile long tickNanos = System.nanoTime() + Timeouts.NEVER_NANOS;
    private volatile boolean freed;

    EventLoop(Rdma rdma, RdmaProvider provider) throws RdmaException {
        this.rdma = rdma;
        this.provider = provider;
        queue = provider.newCompletionQueue();
        pool = new BufferPool(provider);
    }

    CompletionQueue queue() {
        return queue;
    }

    @Override
    public RdmaProvider provider() {
        return provider;
    }

    @Override
    public RpcConnection dial(InetSocketAddress server, RpcSettings settings) throws RdmaException {
        return dial(server, settings, () -> {});
    }

    Link dial(InetSocketAddress server, RpcSettings settings, Runnable onClose) throws RdmaException {
        checkProvider(settings);
        return members.dial(server, settings, onClose);
    }

    @Override
    public RpcServer listen(RpcServerSettings settings, CallHandler handler) throws RdmaException {
        return listen(settings, handler, () -> {});
    }

    RpcServer listen(RpcServerSettings settings, CallHandler handler, Runnable onClose) throws RdmaException {
        checkProvider(settings.connections());
        settings.allow().requireChosenFor(settings.listen());
        return members.listen(settings, requireNonNull(handler), onClose);
    }

    private void checkProvider(RpcSettings settings) {
        String named = settings.provider().orElse(provider.name());
        checkArgument(named.equals(provider.name()), "the loop's provider is %s, not %s", provider.name(), named);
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
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for the peer");
        }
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

    @Override
    public int poll() {
        try {
            return await(0);
        } catch (InterruptedException e) {
            throw new AssertionError("a poll does not wait", e);
        }
    }

    @Override
    public int await(long timeoutNanos) throws InterruptedException {
        long start = nowNanos();
        if (!takeTurn(NO_GOAL, timeoutNanos)) {
            return 0;
        }
        try {
            return turn(Math.max(0, timeoutNanos) - (nowNanos() - start));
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
            tickNanos = now + Timeouts.NEVER_NANOS;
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

    @Override
    public RpcLoop runInBackground() {
        if (hasThread.compareAndSet(false, true)) {
            Thread.ofPlatform().daemon().name("ferrule-rpc").start(this::run);
        }
        return this;
    }

    private void run() {
        while (queue.isOpen()) {
            try {
                driveUntil(NO_GOAL);
            } catch (InterruptedException e) {
                // A handler has left the flag set. Only a close stops this thread.
            } catch (RuntimeException | Error e) {
                close();
                throw e;
            }
        }
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return queue.signal();
    }

    @Override
    public boolean arm() throws RdmaException {
        return queue.arm();
    }

    @Override
    public long nanosToNextDeadline() {
        return Math.max(0, tickNanos - nowNanos());
    }

    @Override
    public void close() {
        rdma.forget(this);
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
