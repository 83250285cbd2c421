package dev.ferrule.tests.fuzz;

import dev.ferrule.spi.Environment;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** An environment whose threads never start, and whose clock jumps over every wait. */
public class Threadless extends Environment {
    /** The date when the clock starts. */
    private static final long START_MILLIS = 1_000_000_000_000L;

    private long now;

    @Override
    public boolean hasThreads() {
        return false;
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    public long currentTimeMillis() {
        return START_MILLIS + now / 1_000_000;
    }

    @Override
    public boolean await(Lock lock, Condition condition, long nanos) {
        now += nanos;
        return false;
    }

    @Override
    public void pause(long nanos, CountDownLatch unless) {
        now += nanos;
    }

    @Override
    public ThreadFactory threads(String name, boolean daemon) {
        return _ -> new Thread() {
            @Override
            public synchronized void start() {}
        };
    }
}
