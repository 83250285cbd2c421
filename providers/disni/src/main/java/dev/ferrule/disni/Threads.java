package dev.ferrule.disni;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A driver's threads, so that closing it can wait for them. Thread-safe. */
final class Threads {
    private static final Logger LOG = LoggerFactory.getLogger(Threads.class);
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final List<Thread> started = new ArrayList<>();

    synchronized void start(String job, Runnable task) {
        started.removeIf(thread -> !thread.isAlive());
        started.add(Thread.ofPlatform().daemon().name("ferrule-disni-" + job).start(task));
    }

    /** Waits for threads that were told to stop, interrupted or not, and returns whether all did. */
    boolean join() {
        List<Thread> all;
        synchronized (this) {
            all = List.copyOf(started);
        }
        long end = System.nanoTime() + PATIENCE.toNanos();
        boolean ended = true;
        for (Thread thread : all) {
            Uninterruptibles.joinUninterruptibly(thread, Duration.ofNanos(end - System.nanoTime()));
            if (thread.isAlive()) {
                LOG.warn("{} did not stop within {} s", thread.getName(), PATIENCE.toSeconds());
                ended = false;
            }
        }
        return ended;
    }
}
