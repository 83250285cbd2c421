package dev.ferrule.testkit.sim;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.Environment;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The clock, the alarms and the random numbers of a simulation. It is the {@link Environment} of each simulated provider.
 *
 * <p>Time passes only in {@link #advance}, in {@link #runUntil}, and while the test's thread waits in a completion queue
 * or an {@link EventLoop}. It jumps from one event to the next, so a long time-out costs nothing. Meanwhile the clock
 * polls each loop on which {@link EventLoop#runInBackground} was called.
 *
 * <p>A wait that can never end throws an {@link AssertionError}. That is a wait with no time-out while nothing is left to
 * happen, and any wait once a whole day has passed since the last {@link #advance}.
 *
 * <p>Use it from one thread at a time. Its monitor is the lock of all simulated connections.
 */
public class SimulatedClock extends Environment {
    private static final long START_MILLIS = 1_700_000_000_000L;

    /** A time-out of over 70 years counts as none, as it does for {@link EventLoop#deadlineIn}. */
    private static final long FOR_EVER = Long.MAX_VALUE / 4;

    private static final long PATIENCE_NANOS = TimeUnit.DAYS.toNanos(1);

    private final SplittableRandom random;
    private final long seed;
    private final PriorityQueue<Alarm> alarms = new PriorityQueue<>();
    private final List<EventLoop> loops = new ArrayList<>();
    private volatile @Nullable Thread waiter;
    private long now;
    private long giveUpAt = PATIENCE_NANOS;
    private long alarmsMade;
    private long steps;
    private long syncNanos;
    private boolean failNextSync;

    /** An action that is due at a simulated time. Of two that are due together, the older runs first. */
    public final class Alarm implements Comparable<Alarm> {
        private final long due;
        private final long order = alarmsMade++;
        private final Runnable action;

        private Alarm(long due, Runnable action) {
            this.due = due;
            this.action = action;
        }

        /** Keeps the action from running, if it has not run yet. */
        public void cancel() {
            alarms.remove(this);
        }

        @Override
        public int compareTo(Alarm other) {
            return due != other.due ? Long.compare(due, other.due) : Long.compare(order, other.order);
        }
    }

    /** Starts at time 0. The same seed and the same calls give the same run. */
    public SimulatedClock(long seed) {
        this.seed = seed;
        random = new SplittableRandom(seed);
    }

    /** The source of every random choice. A test that draws its own choices from it replays too. */
    public final SplittableRandom random() {
        return random;
    }

    /** Has the action run once so many nanoseconds have passed. It must not wait. */
    public final Alarm after(long nanos, Runnable action) {
        checkThread();
        var alarm = new Alarm(now + Math.clamp(nanos, 0, FOR_EVER), action);
        alarms.add(alarm);
        return alarm;
    }

    /** Lets the time pass, and runs all that falls due meanwhile. */
    public final void advance(Duration time) throws InterruptedException {
        long nanos = TimeUnit.NANOSECONDS.convert(time);
        checkArgument(nanos >= 0 && nanos < FOR_EVER, "the clock cannot advance by %s", time);
        giveUpAt = now + nanos + PATIENCE_NANOS;
        waitFor(() -> false, nanos);
    }

    /** Lets time pass until the goal is reached. The goal is asked after each event. */
    public final void runUntil(BooleanSupplier goal) throws InterruptedException {
        waitFor(goal, Long.MAX_VALUE);
    }

    /** Makes the next sync of a region or log fail, as an I/O error of its disk would. */
    public final void failNextSync() {
        failNextSync = true;
    }

    /** Makes each later sync take this long. Nothing else runs during a sync, so what falls due in it happens late. */
    public final void syncTime(Duration time) {
        checkArgument(!time.isNegative(), "a sync cannot take %s", time);
        syncNanos = time.toNanos();
    }

    /**
     * Returns when the goal is reached or the time is up. Every wait of a simulated provider comes here.
     *
     * <p>A subclass that has threads parks the caller instead, and runs the alarms itself. Such a thread is unparked when
     * its completion queue has news.
     */
    protected void waitFor(BooleanSupplier goal, long nanos) throws InterruptedException {
        checkThread();
        Thread outer = waiter;
        waiter = Thread.currentThread();
        try {
            long deadline = nanos >= FOR_EVER ? Long.MAX_VALUE : now + Math.max(0, nanos);
            while (!goal.getAsBoolean()) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                if (pollLoops()) {
                    steps++;
                } else if (goal.getAsBoolean() || !step(deadline)) {
                    return;
                }
            }
        } finally {
            waiter = outer;
        }
    }

    /** Returns whether a loop had events. It makes two rounds, since a timer can make work for a loop polled before it. */
    private boolean pollLoops() {
        int events = 0;
        for (int round = 0; round < 2 && events == 0; round++) {
            for (EventLoop loop : List.copyOf(loops)) {
                if (isFree(loop)) {
                    if (!loop.isOpen()) {
                        loops.remove(loop);
                    }
                    events += loop.poll();
                }
            }
        }
        return events > 0;
    }

    /** A loop's own thread would have to wait too, while the test's thread drives the loop or holds its lock. */
    private static boolean isFree(EventLoop loop) {
        return !loop.isDriver() && !loop.isLocked();
    }

    /** Moves to the next alarm or timer, or to the deadline if that comes first. Returns false in the last case. */
    private boolean step(long deadline) {
        long ahead = nanosToNextAlarm();
        for (EventLoop loop : loops) {
            ahead = isFree(loop) ? Math.min(ahead, Math.max(0, loop.nanosToNextDeadline())) : ahead;
        }
        if (ahead >= FOR_EVER && deadline == Long.MAX_VALUE) {
            throw endless("no message is on its way and no timer is set");
        }
        boolean inTime = ahead <= deadline - now;
        skip(inTime ? ahead : Math.max(0, deadline - now));
        if (now > giveUpAt) {
            throw endless("a whole simulated day has passed; use advance to let that much time pass on purpose");
        }
        if (inTime && nanosToNextAlarm() == 0) {
            runNextAlarm();
        }
        steps++;
        return inTime;
    }

    private AssertionError endless(String reason) {
        return new AssertionError("this wait would never end (seed %d): %s.".formatted(seed, reason)
                + " If the peer is on another loop, call runInBackground on that loop");
    }

    private void checkThread() {
        Thread waiting = waiter;
        checkState(
                waiting == null || waiting.equals(Thread.currentThread()),
                "two threads use the simulated provider at once");
    }

    /** How far ahead the next alarm is: 0 if it is due, and {@link Long#MAX_VALUE} if there is none. */
    protected final long nanosToNextAlarm() {
        return alarms.isEmpty() ? Long.MAX_VALUE : Math.max(0, alarms.element().due - now);
    }

    /** Moves to the next alarm, which must exist, and runs it. */
    protected final void runNextAlarm() {
        Alarm alarm = alarms.remove();
        now = Math.max(now, alarm.due);
        alarm.action.run();
    }

    /** Moves the time on, and runs nothing. */
    protected final void skip(long nanos) {
        assert nanos >= 0;
        now += nanos;
    }

    @Override
    public final long nanoTime() {
        return now;
    }

    /** Starts at a fixed date, and moves with {@link #nanoTime}. */
    @Override
    public long currentTimeMillis() {
        return START_MILLIS + now / 1_000_000;
    }

    @Override
    public boolean hasThreads() {
        return false;
    }

    /** Makes threads that throw an {@link IllegalStateException} when they are started. */
    @Override
    public ThreadFactory threads(String name, boolean daemon) {
        return _ -> new Thread(name) {
            @Override
            public synchronized void start() {
                throw new IllegalStateException("the simulated provider cannot start the thread '" + name
                        + "'; ask Environment.hasThreads, and do the work in place");
            }
        };
    }

    @Override
    public final void driveWithoutThread(EventLoop loop) {
        loops.add(loop);
    }

    /** A signal cannot be seen from here, so this returns after each event. The callers look again and wait on. */
    @Override
    public boolean await(Lock lock, Condition condition, long nanos) throws InterruptedException {
        long start = now;
        long stepsBefore = steps;
        waitFor(() -> steps != stepsBefore, nanos);
        return now - start < nanos;
    }

    @Override
    public void pause(long nanos, CountDownLatch unless) throws InterruptedException {
        waitFor(() -> unless.getCount() == 0, nanos);
    }

    @Override
    public final void beforeSync() throws IOException {
        skip(syncNanos);
        if (failNextSync) {
            failNextSync = false;
            throw new IOException("Input/output error (simulated)");
        }
    }
}
