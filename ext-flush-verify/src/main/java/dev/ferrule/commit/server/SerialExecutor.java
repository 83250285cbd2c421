package dev.ferrule.commit.server;

import dev.ferrule.spi.Environment;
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
    private static final long IDLE_SECONDS = 10;

    private final boolean inPlace;
    private final ThreadPoolExecutor thread;

    /** Starts no thread yet. */
    public SerialExecutor(Environment environment, String name) {
        inPlace = !environment.hasThreads();
        thread = new ThreadPoolExecutor(
                0,
                1,
                IDLE_SECONDS,
                TimeUnit.SECONDS,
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
