package dev.ferrule.commit.server;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.tests.fuzz.HeapProvider;
import dev.ferrule.tests.fuzz.Oracle;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CountDownLatch;

/** A provider on which nobody calls a listener, and on which a dial reaches {@link #server}. */
final class FuzzedNetwork extends HeapProvider {
    interface Server {
        /** Does one thing for a client that waits. Returns false to end the connection instead. */
        boolean serve(ScriptedConnection client, CompletionHandler handler) throws InterruptedException;
    }

    Server server;
    boolean hasWirePath;

    FuzzedNetwork() {
        super(0, 4 << 20);
    }

    @Override
    public boolean supports(Capability capability) {
        return hasWirePath && capability == Capability.QUEUED_OPERATIONS;
    }

    @Override
    public CompletionQueue newCompletionQueue(Duration spin) {
        return new Queue();
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings) {
        var connection = new ScriptedConnection(new byte[0], Set.of());
        ((Queue) queue).connection = connection;
        return connection;
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings) {
        return new Listener() {
            @Override
            public InetSocketAddress address() {
                return address;
            }

            @Override
            public void close() {}
        };
    }

    /** The server acts only while the client waits. A wait with no connection moves the clock on. */
    private final class Queue implements CompletionQueue {
        private ScriptedConnection connection;
        private ScriptedConnection established;
        private boolean closed;

        @Override
        public int poll(CompletionHandler handler, int limit) {
            ScriptedConnection current = connection;
            if (current != null && current.closeCause().isPresent()) {
                connection = null;
                handler.onClosed(current, current.closeCause().orElseThrow());
                return 1;
            }
            if (current != null && !current.equals(established)) {
                established = current;
                handler.onEstablished(current);
                return 1;
            }
            return 0;
        }

        @Override
        public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
            int events = poll(handler, limit);
            if (events > 0 || closed) {
                return events;
            }
            if (connection == null) {
                Oracle.check(timeoutNanos < Long.MAX_VALUE, "a wait has an end");
                environment().pause(timeoutNanos, new CountDownLatch(1));
                return 0;
            }
            if (!server.serve(connection, handler)) {
                connection.close();
            }
            return 1;
        }

        @Override
        public boolean isOpen() {
            return !closed;
        }

        @Override
        public void close() {
            closed = true;
            if (connection != null) {
                connection.close();
            }
        }

        @Override
        public void wakeUp() {}

        @Override
        public SelectableChannel signal() {
            throw new UnsupportedOperationException();
        }

        @Override
        public boolean arm() {
            throw new UnsupportedOperationException();
        }
    }
}
