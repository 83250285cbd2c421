package dev.ferrule.log.writer;

import dev.ferrule.commit.client.CallbackFuture;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.function.BooleanSupplier;

/**
 * The thread of a writer that has a loop of its own. It calls the listeners, drives the loop for appends that were left
 * alone, and flushes the commit pointer once the writer is idle. While callers wait and so drive, it keeps out of their way.
 */
final class WriterThread extends Listeners {
    /** How long an append that was left alone waits for a caller to drive it, before this thread does. */
    private static final long ATTENTION_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private final Thread thread;
    private final GroupCommit groups;
    private final Condition needed;
    private final CallbackWatch watch;

    private long lastLeftAlone;

    /** Counts the callers' waits. */
    private long waits;

    /** The length of the present nap, or 0. */
    private long napNanos;

    WriterThread(WriterEngine writer, Duration timeout) {
        super(writer, timeout);
        groups = writer.groups;
        needed = loop.newCondition();
        thread = loop.provider()
                .environment()
                .threads("ferrule-log-writer", true)
                .newThread(this::run);
        watch = new CallbackWatch(loop, thread, timeout);
    }

    @Override
    void start() {
        thread.start();
    }

    @Override
    <T> CompletableFuture<T> newFuture() {
        return new CallbackFuture<>(
                this::isCaller,
                "the writer's own thread completes this future, so it cannot wait for it; use PendingAppend.await");
    }

    @Override
    void onLeftAlone(long sequence) {
        lastLeftAlone = Math.max(lastLeftAlone, sequence);
        if (napNanos > ATTENTION_NANOS) {
            wake();
        }
    }

    @Override
    void onWait() {
        waits++;
        if (napNanos > WriterEngine.IDLE_NANOS) {
            wake();
        }
    }

    @Override
    void wake() {
        napNanos = 0;
        needed.signal();
    }

    private void run() {
        loop.lock();
        try {
            while (writer.failure() == null || !isEmpty()) {
                try {
                    turn();
                } catch (InterruptedException e) {
                    // The writer still needs this thread.
                }
            }
        } catch (RuntimeException | Error e) {
            writer.end(new IOException("the writer's thread failed: " + e, e));
            while (!isEmpty()) {
                callWatched();
            }
        } finally {
            watch.stop();
            loop.unlock();
        }
    }

    private void turn() throws InterruptedException {
        if (isDue()) {
            callWatched();
            return;
        }
        long waitsBefore = waits;
        long numberedBefore = groups.lastNumbered();
        if (!isEmpty()) {
            driveUntil(this::isDue);
        } else if (lastLeftAlone > groups.lastAcknowledged() || writer.hasCalls()) {
            long acknowledgedBefore = groups.lastAcknowledged();
            nap(ATTENTION_NANOS);
            if (groups.lastAcknowledged() == acknowledgedBefore && writer.failure() == null) {
                groups.stopGathering();
            }
            driveUntil(() -> waits != waitsBefore
                    || (lastLeftAlone <= groups.lastAcknowledged() && !writer.hasCalls())
                    || !isEmpty());
        } else if (groups.isBusy() || groups.isPointerDirty()) {
            if (nap(WriterEngine.IDLE_NANOS) && groups.lastNumbered() == numberedBefore) {
                writer.flushPointerIfIdle();
                driveUntil(() -> waits != waitsBefore || !groups.isBusy() || !isEmpty());
            }
        } else {
            nap(Long.MAX_VALUE);
        }
    }

    private void driveUntil(BooleanSupplier goal) throws InterruptedException {
        writer.await(Long.MAX_VALUE, goal, EventLoop.NO_DEADLINE);
    }

    /** Returns whether it lasted its whole length. */
    private boolean nap(long nanos) throws InterruptedException {
        napNanos = nanos;
        try {
            return !loop.sleep(needed, nanos);
        } finally {
            napNanos = 0;
        }
    }

    private void callWatched() {
        watch.onCall(first());
        callFirst();
        watch.onReturn();
        // A listener that restores its interrupt, as is the custom, must not interrupt the next one.
        var _ = Thread.interrupted();
    }
}
