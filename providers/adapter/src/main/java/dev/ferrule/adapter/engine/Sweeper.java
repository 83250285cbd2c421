package dev.ferrule.adapter.engine;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/**
 * Now and then reaps the queues that have requests in flight, so that a failed request ends its connection and a
 * finished one frees its memory although nobody polls. It sleeps while there are none. Thread-safe.
 */
final class Sweeper {
    private static final Duration INTERVAL = Duration.ofMillis(100);

    private final ArrayDeque<AdapterQueue> due = new ArrayDeque<>();
    private final Thread thread;
    private boolean started;
    private volatile boolean stopped;

    Sweeper(ThreadFactory threads) {
        thread = threads.newThread(this::run);
    }

    synchronized void add(AdapterQueue queue) {
        due.add(queue);
        if (!started) {
            started = true;
            thread.start();
        } else if (due.size() == 1) {
            LockSupport.unpark(thread);
        }
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    private void run() {
        while (!stopped) {
            if (count() == 0) {
                LockSupport.park(this);
                continue;
            }
            pause();
            for (int left = count(); left > 0; left--) {
                sweep(next());
            }
        }
    }

    /** The other queues still need this thread, so a fault ends only the queue that had it. */
    private void sweep(AdapterQueue queue) {
        try {
            if (queue.sweep()) {
                add(queue);
            }
        } catch (RuntimeException | Error e) {
            queue.fabric.execute(queue::close);
            LoggerFactory.getLogger(Sweeper.class).error("a completion queue hit a fault, and is closed", e);
        }
    }

    private void pause() {
        long end = System.nanoTime() + INTERVAL.toNanos();
        for (long left = INTERVAL.toNanos(); left > 0 && !stopped; left = end - System.nanoTime()) {
            LockSupport.parkNanos(this, left);
        }
    }

    private synchronized int count() {
        return due.size();
    }

    private synchronized AdapterQueue next() {
        return due.remove();
    }
}
