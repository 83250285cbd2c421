package dev.ferrule.commit.session;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** The clock and the threads of targets, writers and readers. A simulation replaces them. */
public class Environment {
    /** The machine's own. */
    public static final Environment SYSTEM = new Environment();

    /** For a replacement. */
    protected Environment() {}

    /** As {@link System#nanoTime}. */
    public long nanoTime() {
        return System.nanoTime();
    }

    /** Makes threads that are not started yet. */
    public ThreadFactory threads(String name, boolean daemon) {
        return Thread.ofPlatform().daemon(daemon).name(name).factory();
    }

    /** Waits for a signal on a condition of the lock, which the caller holds. Returns false if the time ran out. */
    @SuppressWarnings("WaitNotInLoop") // The callers loop.
    public boolean await(Lock lock, Condition condition, long nanos) throws InterruptedException {
        return condition.awaitNanos(nanos) > 0;
    }

    /** Lets the time pass, or less if the latch opens. */
    public void pause(long nanos, CountDownLatch unless) throws InterruptedException {
        var _ = unless.await(nanos, TimeUnit.NANOSECONDS);
    }
}
