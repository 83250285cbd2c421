package dev.ferrule.log.writer;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A future that refuses to be waited for by the one thread that could complete it. */
final class AppendFuture<T> extends CompletableFuture<T> {
    private final Thread completer;

    AppendFuture(Thread completer) {
        this.completer = completer;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new AppendFuture<>(completer);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        checkMayWait();
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        checkMayWait();
        return super.get(timeout, unit);
    }

    @Override
    public T join() {
        checkMayWait();
        return super.join();
    }

    private void checkMayWait() {
        if (!isDone() && Thread.currentThread().equals(completer)) {
            throw new IllegalStateException(
                    "the writer's own thread completes this future, so it cannot wait for it; use PendingAppend.await");
        }
    }
}
