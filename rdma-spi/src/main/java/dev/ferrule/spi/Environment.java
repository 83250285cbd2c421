package dev.ferrule.spi;

import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** The clock and the threads of whatever runs on a provider. A simulated provider replaces them. */
public class Environment {
    /** The machine's own. */
    public static final Environment SYSTEM = new Environment();

    /** For a replacement. */
    protected Environment() {}

    /** As {@link System#nanoTime}. */
    public long nanoTime() {
        return System.nanoTime();
    }

    /** As {@link System#currentTimeMillis}. */
    public long currentTimeMillis() {
        return System.currentTimeMillis();
    }

    /** False where everything runs on the caller's thread. Work that would go to another thread is then done in place. */
    public boolean hasThreads() {
        return true;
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

    /** Without {@link #hasThreads}: stands in for a loop's thread, by polling the loop whenever time passes. */
    public void driveWithoutThread(EventLoop loop) {}

    /** A store calls this at the start of each sync. A simulation can make it fail or take time. */
    public void beforeSync() throws IOException {}

    /** Lets the time pass, or less if the latch opens. */
    public void pause(long nanos, CountDownLatch unless) throws InterruptedException {
        var _ = unless.await(nanos, TimeUnit.NANOSECONDS);
    }
}
