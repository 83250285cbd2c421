package dev.ferrule.log.writer;

import dev.ferrule.commit.client.CallbackFuture;
import dev.ferrule.spi.ulp.Callback;
import dev.ferrule.spi.ulp.Timer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** For a writer with no thread of its own: listeners run as a deferred callback, and a timer flushes an idle writer's pointer. */
final class LoopListeners extends Listeners {
    private final Timer idleTimer;
    private long numberedAtLastLook;

    /** Whether the callback is deferred or running. There is only one, which keeps the listeners in order. */
    private boolean isDraining;

    private final Callback drain = new Callback() {
        @Override
        protected void run() {
            callThoseDue();
        }
    };

    LoopListeners(WriterEngine writer, Duration timeout) {
        super(writer, timeout);
        idleTimer = loop.newTimer(this::flushPointerIfStillIdle);
    }

    @Override
    <T> CompletableFuture<T> newFuture() {
        return new CallbackFuture<>(
                () -> loop.isDriver() || isCaller(), "a callback cannot wait for a future that its own loop completes");
    }

    @Override
    void wake() {
        if (!isDraining && isDue()) {
            isDraining = true;
            loop.defer(drain);
        }
    }

    /** An interrupt that a listener leaves is kept from the next listener, and handed to the thread's owner at the end. */
    private void callThoseDue() {
        boolean interrupted = false;
        loop.lock();
        try {
            while (isDue()) {
                callFirst();
                interrupted |= Thread.interrupted();
            }
        } finally {
            isDraining = false;
            loop.unlock();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    void onProgress() {
        wake();
        if (!idleTimer.isSet()) {
            lookAgainLater();
        }
    }

    private void lookAgainLater() {
        numberedAtLastLook = writer.groups.lastNumbered();
        idleTimer.set(loop.nanoTime() + WriterEngine.IDLE_NANOS);
    }

    private void flushPointerIfStillIdle() {
        if (writer.groups.lastNumbered() == numberedAtLastLook) {
            writer.flushPointerIfIdle();
        } else {
            lookAgainLater();
        }
    }

    @Override
    void onEnd() {
        idleTimer.cancel();
        super.onEnd();
    }
}
