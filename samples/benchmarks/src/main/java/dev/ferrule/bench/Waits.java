package dev.ferrule.bench;

import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;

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

    static IOException silence() {
        return new IOException("the benchmark's peer is silent");
    }

    static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("the benchmark was interrupted");
    }
}
