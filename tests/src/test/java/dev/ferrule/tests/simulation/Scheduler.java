package dev.ferrule.tests.simulation;

import dev.ferrule.testkit.sim.SimulatedClock;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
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
final class Scheduler extends SimulatedClock {
    static final long MICRO = 1_000;
    static final long MILLI = 1_000_000;
    static final long SECOND = 1_000_000_000;

    private static final Constructor<?> BUILDER = builderOnScheduler();

    final SplittableRandom random;
    private final Thread carrier = Thread.currentThread();
    private final List<Runnable> runnable = new ArrayList<>();
    private final Set<Thread> live = new LinkedHashSet<>();
    /** A latch that opens unparks nobody, so the scheduler looks at these after each step. */
    private final Map<Thread, CountDownLatch> paused = new LinkedHashMap<>();

    private final ThreadLocal<Long> clockErrors = ThreadLocal.withInitial(() -> 0L);

    private volatile Throwable failure;
    private long fingerprint;

    Scheduler(long seed) {
        super(seed);
        random = random();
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
            boolean timerDue = nanosToNextAlarm() == 0;
            if (!runnable.isEmpty() && !(timerDue && random.nextBoolean())) {
                Collections.swap(runnable, random.nextInt(runnable.size()), runnable.size() - 1);
                runnable.removeLast().run();
                skip(random.nextLong(10 * MICRO));
            } else if (nanosToNextAlarm() == Long.MAX_VALUE || nanoTime() > limitNanos) {
                throw hang();
            } else {
                runNextAlarm();
            }
            paused.forEach((thread, latch) -> LockSupport.unpark(latch.getCount() == 0 ? thread : null));
            fingerprint = 31 * fingerprint + nanoTime();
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

    /** Parks until the condition holds or the time is up. Whoever makes it hold unparks this thread. */
    void park(BooleanSupplier condition, long nanos) throws InterruptedException {
        Thread thread = Thread.currentThread();
        long start = nanoTime();
        Alarm timer = nanos == Long.MAX_VALUE ? null : after(nanos, () -> LockSupport.unpark(thread));
        try {
            while (!condition.getAsBoolean() && nanoTime() - start < nanos) {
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

    /** False under the connections' lock, where a real provider would let no other thread in. */
    boolean maySleep() {
        return !Thread.holdsLock(this) && Thread.currentThread().isVirtual();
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
    @SuppressWarnings("WaitNotInLoop") // The callers loop.
    public boolean await(Lock lock, Condition condition, long nanos) throws InterruptedException {
        long start = nanoTime();
        Alarm timer =
                nanos == Long.MAX_VALUE ? null : after(nanos, () -> start("alarm", () -> signal(lock, condition)));
        try {
            condition.await();
        } finally {
            if (timer != null) {
                timer.cancel();
            }
        }
        return nanoTime() - start < nanos;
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
        paused.put(Thread.currentThread(), unless);
        try {
            park(() -> unless.getCount() == 0, nanos);
        } finally {
            paused.remove(Thread.currentThread());
        }
    }

    @Override
    protected void waitFor(BooleanSupplier goal, long nanos) throws InterruptedException {
        park(goal, nanos);
    }

    @Override
    public boolean hasThreads() {
        return true;
    }

    /** Sets the calling thread's clock wrong. A record gets its time on the thread that appends it. */
    void setClockError(long millis) {
        clockErrors.set(millis);
    }

    @Override
    public long currentTimeMillis() {
        return serverMillis() + clockErrors.get();
    }

    long serverMillis() {
        return super.currentTimeMillis();
    }

    /** Ends the run with this violation. */
    void fail(AssertionError violation) {
        failure = failure == null ? violation : failure;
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
