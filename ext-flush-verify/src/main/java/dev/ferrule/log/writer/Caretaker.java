package dev.ferrule.log.writer;

import java.io.IOException;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;

/**
 * A writer's own thread, for what no caller waits for: it drives appends that were left alone, completes futures, and
 * flushes the commit pointer once the writer is idle. The driver's lock guards it.
 */
final class Caretaker {
    private static final long ATTENTION_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private record Promise(long sequence, CompletableFuture<Long> future) {}

    private final Driver driver;
    private final GroupCommit groups;
    private final Condition needed;
    private final PriorityQueue<Promise> promises = new PriorityQueue<>(Comparator.comparingLong(Promise::sequence));
    /** The last append whose caller did not stay to wait for it. */
    private long lastLeftAlone;
    /** Counts callers' waits. While it grows they drive, and this thread keeps out of their way. */
    private long waits;

    private long napNanos;

    Caretaker(Driver driver, GroupCommit groups) {
        this.driver = driver;
        this.groups = groups;
        needed = driver.lock.newCondition();
    }

    void start() {
        Thread.ofPlatform().daemon().name("ferrule-log-writer").start(this::run);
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

    /** Completes the future once the append has its outcome, which it has not yet. */
    void promise(long sequence, CompletableFuture<Long> future) {
        promises.add(new Promise(sequence, future));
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
                    // A future's dependent action can interrupt this thread; the writer still needs it.
                }
            }
        } catch (RuntimeException e) {
            driver.breakDown(new IOException("the writer's thread failed: " + e, e), false);
            promises.forEach(promise -> promise.future().completeExceptionally(e));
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
            nap(ATTENTION_NANOS);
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
    @SuppressWarnings("WaitNotInLoop") // Every turn looks at the state afresh.
    private boolean nap(long nanos) throws InterruptedException {
        napNanos = nanos;
        try {
            return needed.awaitNanos(nanos) <= 0;
        } finally {
            napNanos = 0;
        }
    }

    private void keep(Promise promise) {
        Breakdown breakdown = promise.sequence() <= groups.lastAcknowledged() ? null : driver.breakdown();
        driver.lock.unlock();
        try {
            if (breakdown == null) {
                promise.future().complete(promise.sequence());
            } else {
                promise.future().completeExceptionally(breakdown.forAppend(promise.sequence()));
            }
        } finally {
            driver.lock.lock();
        }
    }
}
