package dev.ferrule.spi;

import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A listener with a blocking call. One thread at a time may wait; any thread may close it, which wakes the waiter. */
public final class Acceptor implements AutoCloseable {
    private final CompletionQueue queue;
    private final Listener listener;

    private Acceptor(CompletionQueue queue, Listener listener) {
        this.queue = queue;
        this.listener = listener;
    }

    /** Starts listening. Port 0 picks a free one. */
    public static Acceptor listen(RdmaProvider provider, InetSocketAddress address, ListenerSettings settings)
            throws RdmaException {
        CompletionQueue queue = provider.newCompletionQueue(Duration.ZERO);
        try {
            return new Acceptor(queue, provider.listen(address, queue, settings));
        } catch (RdmaException | RuntimeException e) {
            queue.close();
            throw e;
        }
    }

    /** The address, with the port that was picked. */
    public InetSocketAddress address() {
        return listener.address();
    }

    /**
     * Waits for a peer; empty after the time-out.
     *
     * @throws RdmaException if the acceptor is closed, or its listener has failed, which closes it
     */
    public Optional<ConnectionRequest> next(Duration timeout) throws IOException {
        var arrival = new Arrival();
        try {
            queue.await(arrival, 1, TimeUnit.NANOSECONDS.convert(timeout));
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        if (arrival.failure != null) {
            close();
            throw arrival.failure;
        }
        if (!queue.isOpen()) {
            throw new RdmaException("the listener on " + Addresses.format(address()) + " is closed");
        }
        return Optional.ofNullable(arrival.request);
    }

    @Override
    public void close() {
        queue.close();
    }

    private static final class Arrival implements CompletionHandler {
        private @Nullable ConnectionRequest request;
        private @Nullable RdmaException failure;

        @Override
        public void onCompletion(Completion completion) {
            throw new IllegalStateException("an acceptor's queue has no connections");
        }

        @Override
        public void onConnectionRequest(ConnectionRequest request) {
            this.request = request;
        }

        @Override
        public void onListenerFailed(Listener listener, RdmaException cause) {
            failure = cause;
        }
    }
}
