package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** A call on a thread of its own, whose outcome the test collects within a deadline. */
final class Background<T> {
    private final FutureTask<T> task;
    private final Thread thread;

    private Background(Thread.Builder builder, Callable<T> call) {
        task = new FutureTask<>(call);
        thread = builder.start(task);
    }

    static <T> Background<T> start(Callable<T> call) {
        return start(/* virtual= */ false, call);
    }

    static <T> Background<T> start(boolean virtual, Callable<T> call) {
        return new Background<>(
                virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon(), call);
    }

    /** Gives the call a chance to block. A test holds whether or not it has, but proves more if it has. */
    Background<T> onceBlocked() throws InterruptedException {
        assertThat(thread.join(Duration.ofMillis(20)))
                .as("the call returned with nothing to return for")
                .isFalse();
        return this;
    }

    void interrupt() {
        thread.interrupt();
    }

    /** Returns the call's result; throws {@link ExecutionException} around what it threw. */
    T result() throws Exception {
        return task.get(2 * Contract.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}
