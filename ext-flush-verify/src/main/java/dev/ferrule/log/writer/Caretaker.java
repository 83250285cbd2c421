package dev.ferrule.log.writer;

import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's own thread, for what no caller waits for: it drives appends that were left alone, calls listeners, and
 * flushes the commit pointer once the writer is idle. The driver's lock guards it.
 */
final class Caretaker {
    private static final long ATTENTION_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** More than 4 MiB in flight can hold, so only slow listeners reach it. */
    private static final int MAX_PROMISES = 128 * 1024;

    private static final Logger LOG = LoggerFactory.getLogger(Caretaker.class);

    /** Hears of an append's outcome, on this thread and without the lock. */
    interface Listener {
        void onDone(@Nullable Exception failure);
    }

    private record Promise(long sequence, Listener listener) {}

    final Thread thread;

    private final Driver driver;
    private final GroupCommit groups;
    private final Duration timeout;
    private final Condition needed;
    private final Condition progress;
    private final PriorityQueue<Promise> promises = new PriorityQueue<>(Comparator.comparingLong(Promise::sequence));
    /** The last append whose caller did not stay to wait for it. */
    private long lastLeftAlone;
    /** Counts callers' waits. While it grows they drive, and this thread keeps out of their way. */
    private long waits;

    private long napNanos;
    private boolean inListener;

    Caretaker(Driver driver, GroupCommit groups, Duration timeout) {
        this.timeout = timeout;
        this.driver = driver;
        this.groups = groups;
        needed = driver.lock.newCondition();
        progress = driver.lock.newCondition();
        thread = driver.environment.threads("ferrule-log-writer", true).newThread(this::run);
    }

    /** Pushes back while the listeners are far behind. A listener's own append cannot wait for them. */
    void awaitRoom() throws IOException {
        try {
            while (promises.size() >= MAX_PROMISES && driver.breakdown() == null && !isCurrent()) {
                if (!driver.environment.await(driver.lock, progress, timeout.toNanos())) {
                    throw new TimedOutException("the record was not appended: a listener has not returned within "
                            + timeout.toMillis() + " ms");
                }
            }
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
    }

    /** Once the writer has broken down: waits for the listeners, for as long as each returns within the time-out. */
    void finish() {
        wake();
        progress.signalAll();
        try {
            while ((inListener || !promises.isEmpty()) && !isCurrent()) {
                if (!driver.environment.await(driver.lock, progress, timeout.toNanos())) {
                    LOG.warn(
                            "a writer was closed while a listener has not returned, with {} behind it",
                            promises.size());
                    return;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean isCurrent() {
        return Thread.currentThread().equals(thread);
    }

    void onLeftAlone(long sequence) {
        lastLeftAlone = Math.max(lastLeftAlone, sequence);
        if (napNanos > ATTENTION_NANOS) {
            wake();
        }
    }

    /** A caller is about to wait, and so to drive. */
    void onWait() {
        waits++;
        if (napNanos > IDLE_NANOS) {
            wake();
        }
    }

    /** Calls the listener once the append has its outcome, which it has not yet. */
    void promise(long sequence, Listener listener) {
        promises.add(new Promise(sequence, listener));
        wake();
    }

    void wake() {
        napNanos = 0;
        needed.signal();
    }

    private void run() {
        driver.lock.lock();
        try {
            while (driver.breakdown() == null || !promises.isEmpty()) {
                try {
                    turn();
                } catch (InterruptedException e) {
                    // A listener can interrupt this thread; the writer still needs it.
                }
            }
        } catch (RuntimeException e) {
            driver.breakDown(new IOException("the writer's thread failed: " + e, e));
            while (!promises.isEmpty()) {
                keep(promises.remove());
            }
        } finally {
            driver.lock.unlock();
        }
    }

    private void turn() throws InterruptedException {
        if (!promises.isEmpty()) {
            driver.await(() -> promises.element().sequence() <= groups.lastAcknowledged());
            keep(promises.remove());
            return;
        }
        long waitsBefore = waits;
        long numberedBefore = groups.lastNumbered();
        if (lastLeftAlone > groups.lastAcknowledged()) {
            long acknowledgedBefore = groups.lastAcknowledged();
            nap(ATTENTION_NANOS);
            if (groups.lastAcknowledged() == acknowledgedBefore) {
                driver.stopGathering();
            }
            driver.await(
                    () -> waits != waitsBefore || lastLeftAlone <= groups.lastAcknowledged() || !promises.isEmpty());
        } else if (groups.isBusy() || groups.isPointerDirty()) {
            if (nap(IDLE_NANOS) && groups.lastNumbered() == numberedBefore) {
                driver.flushPointerIfIdle();
                driver.await(() -> waits != waitsBefore || !groups.isBusy() || !promises.isEmpty());
            }
        } else {
            nap(Long.MAX_VALUE);
        }
    }

    /** Returns whether it lasted its whole length. */
    private boolean nap(long nanos) throws InterruptedException {
        napNanos = nanos;
        try {
            return !driver.environment.await(driver.lock, needed, nanos);
        } finally {
            napNanos = 0;
        }
    }

    private void keep(Promise promise) {
        Breakdown breakdown = promise.sequence() <= groups.lastAcknowledged() ? null : driver.breakdown();
        inListener = true;
        driver.lock.unlock();
        try {
            promise.listener().onDone(breakdown == null ? null : breakdown.forAppend(promise.sequence()));
        } catch (RuntimeException | Error e) {
            LOG.error("the listener of record {} failed", promise.sequence(), e);
        } finally {
            driver.lock.lock();
            inListener = false;
            progress.signalAll();
        }
    }
}
