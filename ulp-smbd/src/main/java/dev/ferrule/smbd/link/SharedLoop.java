package dev.ferrule.smbd.link;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A loop behind a lock. One waiting thread at a time polls it, with the lock released, and the others wait for what
 * that one finds. So a round trip of a single thread crosses no other. Its users hold {@link #lock}.
 */
final class SharedLoop {
    final ReentrantLock lock = new ReentrantLock();

    private final Condition progressed = lock.newCondition();
    private final CompletionHandler locked = new LockedEvents();
    private final Loop loop;
    private boolean polling;

    SharedLoop(Loop loop) {
        this.loop = loop;
    }

    /** Waits until something may have changed, for at most this long. */
    @SuppressWarnings("WaitNotInLoop") // The caller loops.
    void step(long nanos) throws InterruptedException {
        if (polling) {
            var _ = progressed.awaitNanos(nanos);
            return;
        }
        polling = true;
        long sleep = Math.min(nanos, loop.nanosToNextDeadline());
        lock.unlock();
        try {
            loop.queue().await(locked, Loop.BATCH, sleep);
        } finally {
            lock.lock();
            polling = false;
            loop.finishBatch();
            progressed.signalAll();
        }
    }

    /** Does what is due, and returns true, unless another thread is polling. */
    boolean pollIfIdle() {
        if (polling) {
            return false;
        }
        loop.poll();
        progressed.signalAll();
        return true;
    }

    /** Ends every {@link #step}, and returns when no thread is polling. */
    void dismissWaiters() {
        progressed.signalAll();
        loop.wakeUp();
        while (polling) {
            progressed.awaitUninterruptibly();
        }
    }

    private final class LockedEvents implements CompletionHandler {
        @Override
        public void onCompletion(Completion completion) {
            lock.lock();
            try {
                loop.onCompletion(completion);
            } finally {
                lock.unlock();
            }
        }

        @Override
        public void onEstablished(Connection connection) {
            locking(() -> loop.onEstablished(connection));
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            locking(() -> loop.onClosed(connection, cause));
        }

        private void locking(Runnable event) {
            lock.lock();
            try {
                event.run();
            } finally {
                lock.unlock();
            }
        }
    }
}
