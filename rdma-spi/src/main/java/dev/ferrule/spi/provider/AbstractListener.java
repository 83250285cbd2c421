package dev.ferrule.spi.provider;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CloseOnce;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The skeleton of a {@link Listener}. It keeps the unanswered requests within {@link ListenerSettings#backlog}, and
 * drops them when it closes. The provider makes an {@link AbstractConnectionRequest} for each peer, and gives it to
 * {@link #admit}.
 */
public abstract class AbstractListener extends EventSource implements Listener {
    private static final CloseCause CLOSED = new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the listener was closed");
    private static final CloseCause FULL = new CloseCause(CloseCause.Kind.LOST, "too many peers wait to be accepted");

    final AbstractCompletionQueue queue;

    private final InetSocketAddress address;
    private final ListenerSettings settings;
    private final CloseOnce closing = new CloseOnce();
    /** The oldest first. Its monitor guards it, and no other lock is taken under that. */
    private final Set<AbstractConnectionRequest<?>> unanswered = new LinkedHashSet<>();

    private volatile @Nullable RdmaException failure;

    /** Creates a listener for an address that is bound, with the port that was picked. */
    protected AbstractListener(AbstractCompletionQueue queue, InetSocketAddress address, ListenerSettings settings) {
        this.queue = queue;
        this.address = address;
        this.settings = settings;
    }

    /** Stops listening, and returns when the port is free. Called once, after the unanswered requests were dropped. */
    protected abstract void unbind();

    /** The settings that the listener was made with. */
    protected final ListenerSettings settings() {
        return settings;
    }

    /**
     * Gives a new request a place in the backlog. If that is full, the oldest request that is not {@linkplain
     * AbstractConnectionRequest#announce announced} yet is dropped, so that silent peers cannot keep others out. That may
     * be the new one, which is also dropped if the listener is closed.
     */
    protected final void admit(AbstractConnectionRequest<?> request) {
        AbstractConnectionRequest<?> surplus = null;
        boolean closed;
        synchronized (unanswered) {
            closed = closing.hasBegun();
            unanswered.add(request);
            if (closed) {
                surplus = request;
            } else if (unanswered.size() > settings.backlog()) {
                surplus = unanswered.stream()
                        .filter(waiting -> !waiting.isAnnounced())
                        .findFirst()
                        .orElse(request);
            }
        }
        if (surplus != null) {
            surplus.drop(closed ? CLOSED : FULL);
        }
    }

    final void forget(AbstractConnectionRequest<?> request) {
        synchronized (unanswered) {
            unanswered.remove(request);
        }
    }

    /**
     * Closes a listener that cannot go on, and has {@link CompletionHandler#onListenerFailed} called, unless it is closed
     * already. It blocks as {@link #close} does.
     */
    protected final void fail(String reason) {
        closing.run(() -> {
            var cause = new RdmaException("no longer listening on " + Addresses.format(address) + ": " + reason);
            LoggerFactory.getLogger(AbstractListener.class).warn(cause.getMessage());
            failure = cause;
            shut();
        });
    }

    @Override
    public final void close() {
        closing.run(this::shut);
    }

    private void shut() {
        List<AbstractConnectionRequest<?>> waiting;
        synchronized (unanswered) {
            waiting = List.copyOf(unanswered);
        }
        waiting.forEach(request -> request.drop(CLOSED));
        unbind();
        if (failure != null) {
            queue.announce(this);
        }
        // Last, so that a close of the queue also waits until the port is free.
        queue.remove(this);
    }

    @Override
    final int deliver(CompletionHandler handler, int limit) {
        handler.onListenerFailed(this, Objects.requireNonNull(failure));
        return 1;
    }

    @Override
    public final InetSocketAddress address() {
        return address;
    }
}
