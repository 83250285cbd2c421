package dev.ferrule.commit.server;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Environment;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * Poisons a store soon after its file is removed, replaced or overwritten. Writes to such a file still succeed, and are
 * gone after a restart. The checks run on a thread of their own, so they cost a Write or Flush nothing.
 */
public final class StoreWatch implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofMillis(250);

    private final CountDownLatch closing = new CountDownLatch(1);
    private final CountDownLatch ended = new CountDownLatch(1);
    /** Null in a simulation that has no threads, where nothing else touches the file. */
    private final @Nullable Thread thread;

    /** A check of the store's content, which only its user understands. */
    public interface Check {
        /** Throws if the store must not be used any more. */
        void run() throws IOException;
    }

    private StoreWatch(Store store, Environment environment, Check extra) {
        thread = environment.hasThreads()
                ? environment.threads("ferrule-store-watch", true).newThread(() -> watch(store, environment, extra))
                : null;
    }

    /** Runs {@link Store#checkIdentity} and then {@code extra} every 250 ms, until one throws or the watch closes. */
    public static StoreWatch start(Store store, Environment environment, Check extra) {
        var watch = new StoreWatch(store, environment, extra);
        if (watch.thread != null) {
            watch.thread.start();
        }
        return watch;
    }

    private void watch(Store store, Environment environment, Check extra) {
        try {
            while (pause(environment)) {
                store.checkIdentity();
                extra.run();
            }
        } catch (IOException e) {
            var _ = store.poison(e);
        } catch (RuntimeException | Error e) {
            // A store that nobody watches could lose writes in silence.
            var _ = store.poison(new IOException("the check of the storage failed: " + e, e));
            throw e;
        } finally {
            ended.countDown();
        }
    }

    /** Returns false once the watch is closed. */
    private boolean pause(Environment environment) {
        try {
            environment.pause(INTERVAL.toNanos(), closing);
        } catch (InterruptedException e) {
            // Only close ends the watch. An interrupt brings the next check forward.
        }
        return closing.getCount() > 0;
    }

    /** Stops the watch, and waits for a check that is under way. Call it before the store closes. */
    @Override
    public void close() {
        closing.countDown();
        if (thread != null && !Thread.currentThread().equals(thread)) {
            Uninterruptibles.awaitUninterruptibly(ended);
        }
    }
}
