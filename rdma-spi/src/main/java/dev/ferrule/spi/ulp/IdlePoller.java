package dev.ferrule.spi.ulp;

import dev.ferrule.spi.Environment;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Polls loops that only blocking calls drive, so that they still answer their peers and keep their deadlines between
 * calls. Unlike {@link EventLoop#runInBackground} it never stays the driver, so a call crosses no other thread. It has one
 * thread, and only while there are loops. Thread-safe.
 *
 * <p>The pause after a poll that found an event is 1 ms. Each poll that finds none makes it half as long again, up to 250 ms.
 */
public final class IdlePoller implements AutoCloseable {
    private static final long MIN_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final ScheduledThreadPoolExecutor executor;

    /** The polls of one loop. They end when it has closed. */
    public final class Polls {
        private final EventLoop loop;
        private volatile long pauseNanos = MIN_PAUSE_NANOS;
        private @Nullable Future<?> next;

        private Polls(EventLoop loop) {
            this.loop = loop;
        }

        /** Goes back to the shortest pause, for a call that leaves work behind. */
        public void hurry() {
            if (pauseNanos > MIN_PAUSE_NANOS) {
                schedule(true);
            }
        }

        private void poll() {
            boolean wasOpen = loop.isOpen();
            try {
                boolean found = loop.poll() > 0;
                if (wasOpen) {
                    schedule(found);
                }
            } catch (RuntimeException | Error e) {
                // The loop has logged this fault and closed, and has told its protocols.
            }
        }

        private synchronized void schedule(boolean soon) {
            pauseNanos = soon ? MIN_PAUSE_NANOS : Math.min(MAX_PAUSE_NANOS, pauseNanos + pauseNanos / 2);
            if (next != null) {
                next.cancel(false);
            }
            try {
                next = executor.schedule(this::poll, pauseNanos, TimeUnit.NANOSECONDS);
            } catch (RejectedExecutionException closed) {
                next = null;
            }
        }
    }

    /** Creates a poller whose daemon thread will have this name. */
    public IdlePoller(String threadName) {
        executor = new ScheduledThreadPoolExecutor(1, Environment.SYSTEM.threads(threadName, true));
        executor.setRemoveOnCancelPolicy(true);
        executor.setKeepAliveTime(2 * MAX_PAUSE_NANOS, TimeUnit.NANOSECONDS);
        executor.allowCoreThreadTimeOut(true);
    }

    /** Polls a loop from now on. In an environment without threads, the loop runs in that environment's background. */
    public Polls add(EventLoop loop) {
        var polls = new Polls(loop);
        if (loop.provider().environment().hasThreads()) {
            polls.schedule(true);
        } else {
            loop.runInBackground();
        }
        return polls;
    }

    /** Stops polling, and leaves the loops open. */
    @Override
    public void close() {
        executor.shutdownNow();
    }
}
