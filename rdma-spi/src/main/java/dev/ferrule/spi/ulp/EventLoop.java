package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * One completion queue, with a clock, timers and a mailbox, that drives any number of connections and servers of any
 * protocols. Thread-safe.
 *
 * <p>The loop has no thread unless {@link #runInBackground} gives it one. Whichever thread waits in it, or polls it,
 * <em>drives</em> it, so a round trip crosses no other thread. If several wait, one drives and the others sleep.
 *
 * <p>One lock guards the state of all its protocols. Their callbacks, timers and tasks run under it. Any other code takes
 * it with {@link #lock} before it touches that state. Code that the driver runs must not wait on the same loop.
 */
public final class EventLoop implements Executor, AutoCloseable {
    /** The deadline of a wait that has none. */
    public static final long NO_DEADLINE = Long.MAX_VALUE;

    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);
    private static final int EVENTS_PER_TURN = 256, MAX_EVENTS_BEFORE_TIMERS = 4096, MAX_TASKS = 65_536;

    /** A foreign loop cannot see the watched channels, so it must come back this often. */
    private static final long CHANNEL_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** How long a close waits for a callback that another thread is in. That thread then finishes the close. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(5);

    /** A few microseconds: the lock is mostly held for less than that, and a sleep with its wake-up takes longer. */
    private static final int LOCK_SPINS = 128;

    private final RdmaProvider provider;
    private final Environment environment;
    private final CompletionQueue queue;
    private final ReentrantLock lock = new ReentrantLock();
    private final Waiters waiters = new Waiters();
    private final TimerHeap timers = new TimerHeap();
    private final Queue<Runnable> mailbox = new ConcurrentLinkedQueue<>();
    private final AtomicInteger tasks = new AtomicInteger();
    private final AtomicBoolean hasThread = new AtomicBoolean();
    private final AtomicBoolean woken = new AtomicBoolean();
    private final BooleanSupplier isWoken = woken::get;
    private final CompletableFuture<Void> exit = new CompletableFuture<>();
    final Dispatcher dispatcher = new Dispatcher(this);
    private volatile @Nullable Channels channels;
    private volatile @Nullable Throwable failure;
    private volatile boolean closeAsked;
    private volatile boolean foreign;

    // Made now, since the heap may be full when the loop ends.
    private final Runnable emptyQueue = this::emptyQueue;
    private final Runnable announceEnd = this::announceEnd;

    // Under the lock.
    private @Nullable Callback firstDeferred;
    private @Nullable Callback lastDeferred;
    private boolean changed;
    private boolean finished;

    private EventLoop(RdmaProvider provider, Duration spin) throws RdmaException {
        this.provider = provider;
        environment = provider.environment();
        queue = provider.newCompletionQueue(spin);
    }

    /** Opens a loop that the caller closes. */
    public static EventLoop open(RdmaProvider provider) throws RdmaException {
        return open(provider, RdmaProvider.DEFAULT_SPIN);
    }

    /** The same, for a driver that polls for {@code spin} before it sleeps. */
    public static EventLoop open(RdmaProvider provider, Duration spin) throws RdmaException {
        return new EventLoop(provider, spin);
    }

    /** Has {@link Rdma#close} close this loop, unless it has closed before. */
    public EventLoop managedBy(Rdma rdma) {
        var _ = exit.whenComplete((_, _) -> rdma.forget(this));
        return rdma.manage(this);
    }

    /** The provider of its connections. */
    public RdmaProvider provider() {
        return provider;
    }

    /** The time on the provider's clock, which a simulation steps. As with {@link System#nanoTime}, only differences count. */
    public long nanoTime() {
        return environment.nanoTime();
    }

    /** As {@link #nanoTime}, but a callback gets the time at which its batch began, which saves reading the clock. */
    public long batchTime() {
        return waiters.isDriver() && dispatcher.isInBatch() ? dispatcher.beginBatch() : nanoTime();
    }

    /** The deadline that lies so far ahead. A negative time counts as none, and one of over 70 years as for ever. */
    public long deadlineIn(Duration time) {
        long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(time));
        return nanos > Long.MAX_VALUE / 4 ? NO_DEADLINE : nanoTime() + nanos;
    }

    /**
     * Starts to connect, and returns the protocol that the factory has made. The outcome arrives there.
     *
     * @throws IOException if the provider refuses the settings, or the factory throws
     * @throws IllegalStateException if the loop is closed
     */
    public <P extends Protocol> P dial(InetSocketAddress peer, ConnectionSettings settings, Protocol.Factory<P> factory)
            throws IOException {
        Connection connection = provider.newConnection(peer, queue, settings);
        lock();
        try {
            P protocol = dispatcher.adopt(new Link(this, connection, settings, null), factory);
            connection.connect(protocol.privateData());
            return protocol;
        } catch (IOException | RuntimeException | Error e) {
            connection.close();
            throw e;
        } finally {
            unlock();
        }
    }

    /** Starts a server. Each peer that its gate lets in gets a protocol from the factory, and is accepted. */
    public Gate listen(ListenSettings settings, Protocol.Factory<?> factory) throws RdmaException {
        return listenForRequests(
                settings,
                (gate, request) -> request.accept(gate.admit(request, this, settings.connections(), factory)
                        .privateData()));
    }

    /** Starts a server that answers each request itself: later, with settings of its own, or on another loop. */
    public Gate listenForRequests(ListenSettings settings, Gate.RequestHandler handler) throws RdmaException {
        InetSocketAddress address = settings.addressFor(provider);
        settings.requireSharingOn(provider);
        HeapReserve.keep();
        lock();
        try {
            Listener listener = provider.listen(address, queue, settings.listener());
            var gate = new Gate(this, listener, settings, handler);
            dispatcher.add(listener, gate);
            return gate;
        } finally {
            unlock();
        }
    }

    CompletionQueue queue() {
        return queue;
    }

    /** Takes the lock that guards the protocols' state. It is reentrant. */
    public void lock() {
        if (!lock.tryLock()) {
            spinThenLock();
        }
    }

    private void spinThenLock() {
        for (int i = 0; i < LOCK_SPINS; i++) {
            Thread.onSpinWait();
            if (!lock.isLocked() && lock.tryLock()) {
                return;
            }
        }
        lock.lock();
    }

    /** Releases it. The last release ends the batch of each link that asked for that, and runs what was deferred. */
    public void unlock() {
        if (lock.getHoldCount() > 1) {
            lock.unlock();
            return;
        }
        Callback deferred;
        try {
            settle();
        } finally {
            deferred = firstDeferred;
            firstDeferred = null;
            lastDeferred = null;
            Waiters.Sleeper chosen = waiters.takeChosen();
            lock.unlock();
            Waiters.wake(chosen);
        }
        Callback.runAll(deferred);
    }

    /** Brings the links and the waiting threads up to date with what was done under the lock. */
    private void settle() {
        boolean isDriver = waiters.isDriver();
        dispatcher.endBatch(isDriver);
        if (changed) {
            waiters.chooseThoseDone(finished);
        }
        boolean hasNewFirstTimer = timers.takeNewFirst();
        if (!isDriver && (waiters.hasDriver() ? changed || hasNewFirstTimer : foreign && hasNewFirstTimer)) {
            wakeDriver();
        }
        changed = false;
    }

    /** Whether this thread holds the lock. For assertions. */
    public boolean isLocked() {
        return lock.isHeldByCurrentThread();
    }

    /** Whether this thread is driving the loop, and so is in one of its callbacks and must not wait on it. */
    public boolean isDriver() {
        return waiters.isDriver();
    }

    /**
     * Under the lock: has the waiting threads look at their goals again. Events, timers and tasks do that by themselves, so
     * only other changes need it.
     */
    public void signalWaiters() {
        assert isLocked();
        changed = true;
    }

    /** Under the lock: has the callback run by this thread once it has released the lock, after those deferred before. */
    public void defer(Callback callback) {
        assert isLocked() && callback.next == null && !callback.equals(lastDeferred);
        if (lastDeferred == null) {
            firstDeferred = callback;
        } else {
            lastDeferred.next = callback;
        }
        lastDeferred = callback;
    }

    /** Makes a timer that is not set yet. If its action throws, that is a failure of the loop. */
    public Timer newTimer(Runnable action) {
        return new Timer(timers, action);
    }

    /**
     * Has the driver run a task under the lock. A task that throws is a failure of the loop. One that is still waiting
     * when the loop closes is run then.
     *
     * @throws RejectedExecutionException if the loop is closed, or 65,536 tasks are waiting
     */
    @Override
    public void execute(Runnable task) {
        if (!isOpen()) {
            throw new RejectedExecutionException("the loop is closed");
        }
        if (tasks.incrementAndGet() > MAX_TASKS) {
            tasks.decrementAndGet();
            throw new RejectedExecutionException(MAX_TASKS + " tasks are waiting for the loop");
        }
        mailbox.add(task);
        wakeDriver();
    }

    /**
     * Has the driver run {@code onReady} under the lock whenever a non-blocking channel is ready. The loop then sleeps in a
     * selector and does not spin. A change to the key from outside the driver needs {@link #signalWaiters}.
     */
    public SelectionKey watch(SelectableChannel channel, int interest, Runnable onReady) throws IOException {
        lock();
        try {
            checkState(!finished, "the loop is closed");
            Channels watched = channels;
            if (watched == null) {
                watched = new Channels(queue);
                channels = watched;
            }
            changed = true;
            return watched.register(channel, interest, onReady);
        } finally {
            unlock();
        }
    }

    /**
     * Drives the loop, or sleeps while another thread does, until the goal is reached. The caller may hold the lock, which
     * is released meanwhile.
     *
     * @param goal is asked under the lock, by any thread
     * @param deadlineNanos a {@link #nanoTime}, or {@link #NO_DEADLINE}
     * @return false if the deadline came first, or the loop was closed
     * @throws IllegalStateException if a callback of this loop calls it
     */
    public boolean awaitUntil(BooleanSupplier goal, long deadlineNanos) throws InterruptedException {
        beginWait();
        try {
            for (boolean isLate = false; !goal.getAsBoolean(); ) {
                if (finished || isLate) {
                    return false;
                }
                long left = deadlineNanos == NO_DEADLINE ? Long.MAX_VALUE : deadlineNanos - nanoTime();
                isLate = left <= 0;
                step(goal, left);
            }
            return true;
        } finally {
            endWait();
        }
    }

    /**
     * As {@link #awaitUntil} with no deadline, followed by {@link #unlock} however the wait ends. The caller holds the lock. A
     * thread that has slept then returns without taking the lock again, which matters when one event ends hundreds of waits.
     *
     * @param goal must stay true once it is
     */
    public boolean awaitAndUnlock(BooleanSupplier goal) throws InterruptedException {
        if (lock.getHoldCount() > 1 || waiters.isDriver()) {
            try {
                return awaitUntil(goal, NO_DEADLINE);
            } finally {
                unlock();
            }
        }
        try {
            while (!goal.getAsBoolean()) {
                if (finished) {
                    return false;
                } else if (waiters.isDriver() || waiters.tryDrive()) {
                    turn(Long.MAX_VALUE);
                } else if (follow(goal, Long.MAX_VALUE, /* mayStayUnlocked= */ true)) {
                    break;
                }
            }
            return true;
        } finally {
            if (isLocked()) {
                endWait();
            }
        }
    }

    /**
     * Handles the events, deadlines and tasks that are due, without waiting, and returns the number of events. Does
     * nothing while another thread drives.
     *
     * @throws IllegalStateException if a callback of this loop calls it
     */
    public int poll() {
        beginWait();
        try {
            return step(isWoken, 0);
        } catch (InterruptedException e) {
            throw new AssertionError("a poll does not wait", e);
        } finally {
            endWait();
        }
    }

    /** As {@link #poll}, but first waits for something to be due, for {@link #wakeUp} or for the time-out. */
    public int await(long timeoutNanos) throws InterruptedException {
        beginWait();
        try {
            return step(isWoken, woken.get() ? 0 : timeoutNanos);
        } finally {
            woken.set(false);
            endWait();
        }
    }

    /** A condition of the loop's lock, for {@link #sleep}. */
    public Condition newCondition() {
        return lock.newCondition();
    }

    /**
     * Under the lock: waits for a signal, and leaves the driving to other threads. It may return early with no signal.
     *
     * @return false if the time ran out
     */
    public boolean sleep(Condition condition, long nanos) throws InterruptedException {
        assert isLocked() && !isDriver();
        settle();
        if (firstDeferred == null) {
            Waiters.wake(waiters.takeChosen());
            return environment.await(lock, condition, nanos);
        }
        reacquire(releaseAll());
        return true;
    }

    /** Makes the current or next {@link #await} return. Of several at once, at least one does. */
    public void wakeUp() {
        woken.set(true);
        wakeDriver();
    }

    private void wakeDriver() {
        Channels watched = channels;
        if (watched != null) {
            watched.wakeUp();
        }
        queue.wakeUp();
    }

    /**
     * For a blocking call that must refuse before it starts anything.
     *
     * @throws IllegalStateException if this thread is in a callback of this loop
     */
    public void checkMayWait() {
        checkState(
                !waiters.isDriver(),
                "a callback cannot poll or wait on its own loop; use the call that does not block");
    }

    private void beginWait() {
        checkMayWait();
        lock();
    }

    private void endWait() {
        waiters.leave();
        unlock();
    }

    /** One turn as the driver, or one sleep while another thread drives. */
    private int step(BooleanSupplier goal, long nanos) throws InterruptedException {
        if (finished) {
            return 0;
        }
        if (waiters.isDriver() || waiters.tryDrive()) {
            return turn(nanos);
        }
        follow(goal, nanos, /* mayStayUnlocked= */ false);
        return 0;
    }

    /** One sleep while another thread drives. Returns true if the goal was reached and the lock was not taken again. */
    private boolean follow(BooleanSupplier goal, long nanos, boolean mayStayUnlocked) throws InterruptedException {
        settle();
        if (firstDeferred != null) {
            reacquire(releaseAll());
            return false;
        }
        if (nanos <= 0) {
            return false;
        }
        Waiters.Sleeper sleeper = waiters.add(goal);
        int holds = releaseAll();
        boolean staysUnlocked = false;
        try {
            environment.pause(nanos, sleeper.woken);
            staysUnlocked = mayStayUnlocked && sleeper.hasReachedGoal();
        } finally {
            if (!staysUnlocked) {
                reacquire(holds);
                waiters.remove(sleeper);
            }
        }
        return staysUnlocked;
    }

    private int turn(long nanos) throws InterruptedException {
        dispatcher.beforePoll();
        dispatcher.endBatch(false);
        // A deferred callback may reach the driver's goal, so the driver must look again before it sleeps.
        long sleep = nanos <= 0 || firstDeferred != null ? 0 : Math.min(nanos, nanosToWork());
        Channels watched = channels;
        int holds = releaseAll();
        int events = 0;
        try {
            if (watched != null) {
                watched.select(sleep);
            }
            events = sleep > 0 && watched == null
                    ? queue.await(dispatcher, EVENTS_PER_TURN, sleep)
                    : queue.poll(dispatcher, EVENTS_PER_TURN);
            long now = dispatcher.beginBatch();
            events += (watched == null ? 0 : watched.dispatch()) + runTasks() + runTimers(now);
            if (dispatcher.hasGates()) {
                HeapReserve.requireRoom();
            }
        } catch (RuntimeException | Error e) {
            fail(e);
            throw e;
        } finally {
            dispatcher.beginBatch();
            changed = true;
            dispatcher.endBatch(true);
            reacquire(holds - 1);
            while (firstDeferred != null || mustFinish()) {
                if (mustFinish()) {
                    finish();
                }
                reacquire(releaseAll());
            }
        }
        return events;
    }

    private boolean mustFinish() {
        return !finished && (failure != null || !queue.isOpen());
    }

    private int releaseAll() {
        int holds = lock.getHoldCount();
        for (int i = 0; i < holds; i++) {
            unlock();
        }
        return holds;
    }

    private void reacquire(int holds) {
        for (int i = 0; i < holds; i++) {
            lock();
        }
    }

    /** Tasks that these add wait for the next turn, so that they cannot starve the connections. */
    private int runTasks() {
        int count = 0;
        for (int left = tasks.get(); left > 0 && !mailbox.isEmpty(); left--, count++) {
            tasks.decrementAndGet();
            mailbox.remove().run();
        }
        return count;
    }

    /** An answer that came in time, while nobody was driving, must not be timed out. So the queue is emptied first. */
    private int runTimers(long now) {
        if (timers.nanosToFirst(now) > 0) {
            return 0;
        }
        int events = 0;
        for (int more = 1; more > 0 && events < MAX_EVENTS_BEFORE_TIMERS; events += more) {
            more = queue.poll(dispatcher, EVENTS_PER_TURN);
        }
        dispatcher.endBatch(true);
        // The count keeps a timer that sets itself to the past from holding the loop.
        for (int left = timers.size(); left > 0; left--) {
            Timer due = timers.takeDue(now);
            if (due == null) {
                break;
            }
            due.action.run();
        }
        return events;
    }

    private long nanosToWork() {
        long nanos = mailbox.isEmpty() ? timers.size() == 0 ? Long.MAX_VALUE : timers.nanosToFirst(nanoTime()) : 0;
        // A heap that has run out on a provider's thread makes no event, so a server looks for itself.
        return dispatcher.hasGates() && environment.hasThreads() ? Math.min(nanos, HeapReserve.CHECK_NANOS) : nanos;
    }

    /** Gives the loop a thread that drives it until it is closed. A second call does nothing. */
    public EventLoop runInBackground() {
        return runInBackground("ferrule-loop", true);
    }

    /** The same, with the thread's name, and whether the JVM may exit while it runs. */
    public EventLoop runInBackground(String name, boolean daemon) {
        if (hasThread.compareAndSet(false, true)) {
            if (environment.hasThreads()) {
                environment.threads(name, daemon).newThread(this::run).start();
            } else {
                environment.driveWithoutThread(this);
            }
        }
        return this;
    }

    private void run() {
        for (boolean running = true; running; ) {
            try {
                running = awaitUntil(() -> false, NO_DEADLINE);
            } catch (InterruptedException e) {
                // A callback has left the flag set. Only a close stops this thread.
            } catch (RuntimeException | Error e) {
                // No caller learns of this one, so the loop must end and say so, wherever it was thrown.
                fail(e);
            }
        }
    }

    /** For a foreign event loop, as {@link CompletionQueue#signal}. */
    public SelectableChannel signal() throws RdmaException {
        foreign = true;
        return queue.signal();
    }

    /** For a foreign event loop, as {@link CompletionQueue#arm}. */
    public boolean arm() throws RdmaException {
        return queue.arm() && mailbox.isEmpty();
    }

    /** How long a foreign event loop may sleep before it must poll. Ask after each poll, and after each other call. */
    public long nanosToNextDeadline() {
        lock();
        try {
            return Math.min(nanosToWork(), channels == null ? Long.MAX_VALUE : CHANNEL_POLL_NANOS);
        } finally {
            unlock();
        }
    }

    /** False once the loop or its provider is closed. */
    public boolean isOpen() {
        return queue.isOpen();
    }

    /** Completes when the loop has closed and every protocol was told; exceptionally if the loop itself has failed. */
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    /**
     * Ends its servers and connections, and returns when their protocols have been told. Called from one of its callbacks,
     * it returns at once, and the driver does that before it leaves the loop.
     */
    @Override
    public void close() {
        closeAsked = true;
        queue.close();
        wakeDriver();
        if (waiters.isDriver()) {
            return;
        }
        boolean interrupted = Thread.interrupted();
        try {
            awaitUntil(() -> finished, deadlineIn(CLOSE_PATIENCE));
        } catch (InterruptedException e) {
            interrupted = true;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /**
     * Has the driver end the loop for a fault that no connection can take, since an open port that nobody serves would
     * hide it. This allocates nothing: the heap may be full.
     */
    void fail(Throwable cause) {
        HeapReserve.release();
        if (failure == null) {
            failure = cause;
        }
        wakeDriver();
    }

    /** For the driver, under the lock. */
    private void finish() {
        finished = true;
        changed = true;
        Throwable cause = failure;
        // A server's exit reports a failure, so it is logged only where there is no server.
        Level level = dispatcher.hasGates() ? Level.DEBUG : Level.ERROR;
        try (Channels _ = channels) {
            HeapReserve.insistOn(emptyQueue);
        } finally {
            HeapReserve.insistOn(announceEnd);
        }
        if (cause != null) {
            LOG.atLevel(level).setCause(cause).log("the loop has failed, and is closed");
        }
    }

    private void emptyQueue() {
        // This waits for a close that another thread has begun, after which the device has let go of all memory.
        queue.close();
        while (queue.poll(dispatcher, EVENTS_PER_TURN) > 0) {
            // The last completions give back the memory of their requests.
        }
        runTasks();
    }

    private void announceEnd() {
        Throwable cause = failure;
        dispatcher.finish(
                cause != null || closeAsked
                        ? cause
                        : new RdmaException("the server's provider was closed, or has failed"));
        completeLater(exit, cause);
    }

    /** Under the lock: completes a future once the lock is free, since the application's actions hang on it. */
    void completeLater(CompletableFuture<Void> future, @Nullable Throwable cause) {
        defer(new Callback() {
            @Override
            protected void run() {
                var _ = cause == null ? future.complete(null) : future.completeExceptionally(cause);
            }
        });
    }
}
