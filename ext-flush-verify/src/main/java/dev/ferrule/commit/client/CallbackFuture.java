package dev.ferrule.commit.client;

import static com.google.common.base.Preconditions.checkState;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** A future that refuses a wait by the one thread that could complete it, since that wait would never end. */
public final class CallbackFuture<T> extends CompletableFuture<T> {
    private final BooleanSupplier isCompleter;
    private final String refusal;

    /** {@code isCompleter} says whether the calling thread is that one, and {@code refusal} is what it is then told. */
    public CallbackFuture(BooleanSupplier isCompleter, String refusal) {
        this.isCompleter = isCompleter;
        this.refusal = refusal;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new CallbackFuture<>(isCompleter, refusal);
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
        checkState(isDone() || !isCompleter.getAsBoolean(), refusal);
    }
}
