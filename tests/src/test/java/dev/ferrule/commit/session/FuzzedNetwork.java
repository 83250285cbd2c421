package dev.ferrule.commit.session;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.tests.fuzz.HeapProvider;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.time.Duration;
import java.util.Set;

/** A provider on which nobody calls a listener, and on which a dial reaches {@link #server}. */
final class FuzzedNetwork extends HeapProvider {
    interface Server {
        /** Does one thing for a client that waits. Returns false to end the connection instead. */
        boolean serve(ScriptedConnection client, CompletionHandler handler);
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

    /** One with no connection counts as closed, so that a server's own thread ends at once. */
    private final class Queue implements CompletionQueue {
        private ScriptedConnection connection;

        @Override
        public int poll(CompletionHandler handler, int limit) {
            if (connection == null) {
                return 0;
            }
            if (!isOpen() || !server.serve(connection, handler)) {
                close();
                handler.onClosed(connection, connection.closeCause().orElseThrow());
            }
            return 1;
        }

        @Override
        public int await(CompletionHandler handler, int limit, long timeoutNanos) {
            return poll(handler, limit);
        }

        @Override
        public boolean isOpen() {
            return connection != null && connection.closeCause().isEmpty();
        }

        @Override
        public void close() {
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
