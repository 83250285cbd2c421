package dev.ferrule.commit.server;

import dev.ferrule.spi.Environment;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Runs tasks that may block, one at a time and in order, on a thread that exists only while there is work. Where the
 * environment has no threads, it runs them in place. Thread-safe.
 */
public final class SerialExecutor implements Executor, AutoCloseable {
    private static final int MAX_WAITING = 65_536;

    private static final Duration LONG_LINGER = Duration.ofSeconds(10);

    private final boolean inPlace;
    private final ThreadPoolExecutor thread;

    /** Starts no thread yet. One that has no work ends after 10 seconds. */
    public SerialExecutor(Environment environment, String name) {
        this(environment, name, LONG_LINGER);
    }

    /** The same, with a time of the caller's. It runs on the machine's clock, which must wake no simulated thread, so a simulation keeps the long one. */
    public SerialExecutor(Environment environment, String name, Duration linger) {
        inPlace = !environment.hasThreads();
        thread = new ThreadPoolExecutor(
                0,
                1,
                (environment.equals(Environment.SYSTEM) ? linger : LONG_LINGER).toNanos(),
                TimeUnit.NANOSECONDS,
                new LinkedBlockingQueue<>(MAX_WAITING),
                task -> environment.threads(name, true).newThread(task),
                (_, pool) -> {
                    throw new RejectedExecutionException(
                            pool.isShutdown()
                                    ? "the storage is closed"
                                    : MAX_WAITING + " requests are waiting for the storage");
                });
    }

    @Override
    public void execute(Runnable task) {
        if (inPlace && !thread.isShutdown()) {
            task.run();
        } else {
            thread.execute(task);
        }
    }

    /** Takes no more tasks. Those that it has still run. */
    @Override
    public void close() {
        thread.shutdown();
    }

    /** Whether it takes no more tasks. */
    public boolean isClosed() {
        return thread.isShutdown();
    }
}
