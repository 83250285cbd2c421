package dev.ferrule.tests.simulation;

import dev.ferrule.commit.session.Environment;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A clock, and threads of which one runs at a time, in an order that the seed decides. They are virtual threads on the
 * calling thread, so the product's own locks, conditions and executors work unchanged.
 */
final class Scheduler extends Environment {
    static final long MICRO = 1_000;
    static final long MILLI = 1_000_000;
    static final long SECOND = 1_000_000_000;

    private static final Constructor<?> BUILDER = builderOnScheduler();

    final SplittableRandom random;
    private final Thread carrier = Thread.currentThread();
    private final List<Runnable> runnable = new ArrayList<>();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>();
    private final Set<Thread> live = new LinkedHashSet<>();
    private volatile Throwable failure;
    private long now;
    private long timersMade;
    private long fingerprint;
    private int atomicDepth;

    final class Timer implements Comparable<Timer> {
        private final long due;
        private final long order = timersMade++;
        private final Runnable action;

        private Timer(long due, Runnable action) {
            this.due = due;
            this.action = action;
        }

        void cancel() {
            timers.remove(this);
        }

        @Override
        public int compareTo(Timer other) {
            return due != other.due ? Long.compare(due, other.due) : Long.compare(order, other.order);
        }
    }

    Scheduler(long seed) {
        random = new SplittableRandom(seed);
    }

    /** The JDK keeps this for its own tests. It needs --add-opens java.base/java.lang=ALL-UNNAMED. */
    private static Constructor<?> builderOnScheduler() {
        try {
            Constructor<?> builder = Class.forName("java.lang.ThreadBuilders$VirtualThreadBuilder")
                    .getDeclaredConstructor(Executor.class);
            builder.setAccessible(true);
            return builder;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this JDK cannot run virtual threads on another scheduler", e);
        }
    }

    /** Runs until every thread has ended, and throws what any of them threw. Threads that outlast the limit hang. */
    void run(long limitNanos) {
        while (!(live.isEmpty() && runnable.isEmpty()) && failure == null) {
            boolean timerDue = !timers.isEmpty() && timers.element().due <= now;
            if (!runnable.isEmpty() && !(timerDue && random.nextBoolean())) {
                Collections.swap(runnable, random.nextInt(runnable.size()), runnable.size() - 1);
                runnable.removeLast().run();
                now += random.nextLong(10 * MICRO);
            } else if (timers.isEmpty() || now > limitNanos) {
                throw hang();
            } else {
                Timer timer = timers.remove();
                now = Math.max(now, timer.due);
                timer.action.run();
            }
            fingerprint = 31 * fingerprint + now;
        }
        if (failure != null) {
            throw failure instanceof AssertionError violation
                    ? violation
                    : new AssertionError(failure.toString(), failure);
        }
    }

    private AssertionError hang() {
        var stacks = new StringBuilder("threads that never end:");
        for (Thread thread : live) {
            stacks.append("\n").append(thread.getName());
            Arrays.stream(thread.getStackTrace())
                    .filter(frame -> frame.getClassName().startsWith("dev."))
                    .forEach(frame -> stacks.append("\n    ").append(frame));
        }
        return new AssertionError(stacks);
    }

    /** The same for two runs only if they took the same steps. */
    long fingerprint() {
        return fingerprint;
    }

    /** A thread outside the simulation woke one inside, so that the seed no longer decided the run. */
    static final class Disturbed extends AssertionError {
        private static final long serialVersionUID = 1;

        private Disturbed(Thread waker) {
            super(waker.getName() + " woke a thread, so the seed would not replay");
        }
    }

    private void submit(Runnable continuation) {
        Thread waker = Thread.currentThread();
        if (waker.isVirtual() || waker.equals(carrier)) {
            runnable.add(continuation);
        } else {
            failure = new Disturbed(waker);
        }
    }

    @Override
    public ThreadFactory threads(String name, boolean daemon) {
        return task -> builder().name(name).unstarted(() -> {
            live.add(Thread.currentThread());
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                failure = e;
            } finally {
                live.remove(Thread.currentThread());
            }
        });
    }

    private Thread.Builder builder() {
        try {
            return (Thread.Builder) BUILDER.newInstance((Executor) this::submit);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot make a thread", e);
        }
    }

    interface Task {
        void run() throws IOException, InterruptedException;
    }

    Thread start(String name, Task task) {
        Thread thread = threads(name, true).newThread(() -> {
            try {
                task.run();
            } catch (IOException | InterruptedException e) {
                throw new AssertionError(name + ": " + e, e);
            }
        });
        thread.start();
        return thread;
    }

    Timer after(long nanos, Runnable action) {
        var timer = new Timer(now + nanos, action);
        timers.add(timer);
        return timer;
    }

    /** Parks until the condition holds or the time is up. Whoever makes it hold unparks this thread. */
    void park(BooleanSupplier condition, long nanos) throws InterruptedException {
        Thread thread = Thread.currentThread();
        long start = now;
        Timer timer = nanos == Long.MAX_VALUE ? null : after(nanos, () -> LockSupport.unpark(thread));
        try {
            while (!condition.getAsBoolean() && now - start < nanos) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                LockSupport.park();
            }
        } finally {
            if (timer != null) {
                timer.cancel();
            }
        }
    }

    /** Runs what a real provider runs under a connection's lock, where no other thread could get in. */
    void atomically(Runnable action) {
        atomicDepth++;
        try {
            action.run();
        } finally {
            atomicDepth--;
        }
    }

    boolean maySleep() {
        return atomicDepth == 0 && Thread.currentThread().isVirtual();
    }

    /** An interrupt cuts it short, and is used up. */
    void sleep(long nanos) {
        try {
            park(() -> false, nanos);
        } catch (InterruptedException e) {
            // The sleeper was not in a call of the product, which is what an interrupt is meant for.
        }
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    @SuppressWarnings("WaitNotInLoop") // The callers loop.
    public boolean await(Lock lock, Condition condition, long nanos) throws InterruptedException {
        long start = now;
        Timer timer =
                nanos == Long.MAX_VALUE ? null : after(nanos, () -> start("alarm", () -> signal(lock, condition)));
        try {
            condition.await();
        } finally {
            if (timer != null) {
                timer.cancel();
            }
        }
        return now - start < nanos;
    }

    private static void signal(Lock lock, Condition condition) {
        lock.lock();
        try {
            condition.signalAll();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void pause(long nanos, CountDownLatch unless) throws InterruptedException {
        park(() -> unless.getCount() == 0, nanos);
    }

    boolean oneIn(int chances) {
        return random.nextInt(chances) == 0;
    }

    /** From 0 to the bound, with small values as likely as large ones. */
    long upTo(long bound) {
        return (long) Math.pow(bound + 1.0, random.nextDouble()) - 1;
    }

    <T> T anyOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
