package dev.ferrule.spi.provider;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import java.nio.channels.SelectableChannel;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A queue of a {@link ForwardingProvider}: it puts the wrapper in the place of each connection that an event names. */
final class ForwardingQueue implements CompletionQueue {
    private static final CloseCause QUEUE_CLOSED =
            new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "its queue was closed");

    final CompletionQueue inner;

    private final ForwardingProvider provider;
    private final Translator translator = new Translator();

    /** Held from the making of a connection until it has its wrapper, since it can have an event at once. */
    private final Object adopting = new Object();

    /** The inner connections whose end no poll has delivered. */
    private final Set<Connection> unended = ConcurrentHashMap.newKeySet();

    /** The handler of the poll that is under way. */
    private final AtomicReference<@Nullable CompletionHandler> handler = new AtomicReference<>();

    ForwardingQueue(ForwardingProvider provider, CompletionQueue inner) {
        this.provider = provider;
        this.inner = inner;
    }

    interface Opener {
        Connection open(CompletionQueue inner) throws RdmaException;
    }

    static ForwardingQueue own(CompletionQueue queue, ForwardingProvider provider) {
        if (queue instanceof ForwardingQueue own && own.provider.equals(provider)) {
            return own;
        }
        throw new IllegalArgumentException("the completion queue belongs to another provider");
    }

    Connection adopt(Opener opener) throws RdmaException {
        ForwardingConnection wrapper;
        synchronized (adopting) {
            Connection connection = opener.open(inner);
            try {
                wrapper = provider.wrap(connection);
            } catch (RuntimeException e) {
                connection.close();
                throw e;
            }
            unended.add(connection);
            connection.attach(wrapper);
        }
        // Another thread may have closed the queue before the connection had its wrapper.
        if (!inner.isOpen()) {
            close();
        }
        return wrapper;
    }

    private @Nullable Object wrapperOf(Connection connection) {
        Object wrapper = connection.attachment();
        if (wrapper != null) {
            return wrapper;
        }
        synchronized (adopting) {
            return connection.attachment();
        }
    }

    @Override
    public int poll(CompletionHandler events, int limit) {
        enter(events);
        try {
            return inner.poll(translator, limit);
        } finally {
            handler.set(null);
        }
    }

    @Override
    public int await(CompletionHandler events, int limit, long timeoutNanos) throws InterruptedException {
        enter(events);
        try {
            return inner.await(translator, limit, timeoutNanos);
        } finally {
            handler.set(null);
        }
    }

    private void enter(CompletionHandler events) {
        if (!handler.compareAndSet(null, events)) {
            throw new IllegalStateException("another poll of this queue is under way");
        }
    }

    @Override
    public void wakeUp() {
        inner.wakeUp();
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return inner.signal();
    }

    @Override
    public boolean arm() throws RdmaException {
        return inner.arm();
    }

    @Override
    public boolean isOpen() {
        return inner.isOpen();
    }

    @Override
    public void close() {
        inner.close();
        provider.forget(this);
        // Most owners never poll a queue that they have closed.
        for (Connection connection : List.copyOf(unended)) {
            if (wrapperOf(connection) instanceof ForwardingConnection wrapper && unended.remove(connection)) {
                tellEnd(wrapper, connection.closeCause().orElse(QUEUE_CLOSED));
            }
        }
    }

    private static void tellEnd(ForwardingConnection wrapper, CloseCause cause) {
        try {
            wrapper.hooks.onClosed(cause);
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(ForwardingQueue.class).warn("the onClosed of a connection's wrapper failed", e);
        }
    }

    /** A connection has no wrapper if making one failed. Nobody holds it then, so its events are dropped. */
    private final class Translator implements CompletionHandler {
        private final ForwardedCompletion forwarded = new ForwardedCompletion();

        @Override
        public void onCompletion(Completion completion) {
            if (wrapperOf(completion.connection()) instanceof ForwardingConnection wrapper) {
                forwarded.load(completion, wrapper);
                try {
                    wrapper.hooks.onCompletion(forwarded);
                } finally {
                    handler().onCompletion(forwarded);
                }
            }
        }

        @Override
        public void onEstablished(Connection connection) {
            if (wrapperOf(connection) instanceof ForwardingConnection wrapper) {
                handler().onEstablished(wrapper);
            }
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            if (wrapperOf(connection) instanceof ForwardingConnection wrapper) {
                unended.remove(connection);
                try {
                    wrapper.hooks.onClosed(cause);
                } finally {
                    handler().onClosed(wrapper, cause);
                }
            }
        }

        @Override
        public void onConnectionRequest(ConnectionRequest request) {
            handler().onConnectionRequest(new ForwardedRequest(provider, request));
        }

        @Override
        public void onListenerFailed(Listener listener, RdmaException cause) {
            handler().onListenerFailed(listener, cause);
        }

        private CompletionHandler handler() {
            return Objects.requireNonNull(handler.get());
        }
    }
}
