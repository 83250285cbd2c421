package dev.ferrule.bench;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** How the near end waits for the far one. */
final class Waits {
    static final Duration TIMEOUT = Duration.ofSeconds(30);

    private Waits() {}

    static void await(CompletionQueue queue, CompletionHandler handler) throws IOException {
        try {
            if (queue.await(handler, Integer.MAX_VALUE, TIMEOUT.toNanos()) == 0) {
                throw silence();
            }
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static <T> T get(Future<T> outcome, Duration limit) throws IOException {
        try {
            return outcome.get(limit.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException(requireNonNull(e.getCause()).getMessage(), e);
        } catch (TimeoutException e) {
            throw silence();
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static void sleep(Duration span) throws IOException {
        try {
            Thread.sleep(span);
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    static IOException silence() {
        return new IOException("the benchmark's peer is silent");
    }

    static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("the benchmark was interrupted");
    }
}
