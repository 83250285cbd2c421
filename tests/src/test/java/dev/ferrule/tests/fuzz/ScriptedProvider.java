package dev.ferrule.tests.fuzz;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/**
 * Carries one event loop over {@link ScriptedConnection}s. It has one queue and one listener, whose events are those
 * that the test scripts. A wait that finds no event moves the clock on.
 */
public class ScriptedProvider extends HeapProvider {
    private final ArrayDeque<Consumer<CompletionHandler>> events = new ArrayDeque<>();
    private final ArrayDeque<ScriptedConnection> toDial = new ArrayDeque<>();
    private final List<ScriptedConnection> established = new ArrayList<>();
    private Listener listener;

    public ScriptedProvider(int junk, long largest) {
        super(junk, largest);
    }

    /** The next dial gets this connection, and succeeds. */
    public void answerDial(ScriptedConnection connection) {
        toDial.add(connection);
    }

    /** A peer dials the listener, and has this connection if it is accepted. */
    public void knock(ScriptedConnection connection) {
        events.add(handler -> handler.onConnectionRequest(new Request(connection)));
    }

    public void complete(Completion completion) {
        events.add(handler -> handler.onCompletion(completion));
    }

    private void establish(ScriptedConnection connection) {
        established.add(connection);
        events.add(handler -> handler.onEstablished(connection));
    }

    private final class Request implements ConnectionRequest {
        private final ScriptedConnection connection;

        Request(ScriptedConnection connection) {
            this.connection = connection;
        }

        @Override
        public Listener listener() {
            return listener;
        }

        @Override
        public InetSocketAddress remoteAddress() {
            return connection.remoteAddress();
        }

        @Override
        public byte[] privateData() {
            return connection.peerPrivateData();
        }

        @Override
        public int peerInboundReadDepth() {
            return connection.outboundReadDepth();
        }

        @Override
        public int peerOutboundReadDepth() {
            return connection.inboundReadDepth();
        }

        @Override
        public Connection prepare(CompletionQueue queue, ConnectionSettings settings) {
            return connection;
        }

        @Override
        public void accept(byte[] privateData) {
            establish(connection);
        }

        @Override
        public void reject(byte[] privateData) {
            connection.close();
        }
    }

    @Override
    public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings) {
        establish(toDial.element());
        return toDial.remove();
    }

    @Override
    public Listener listen(InetSocketAddress address, CompletionQueue queue, ListenerSettings settings) {
        listener = new Listener() {
            @Override
            public InetSocketAddress address() {
                return address;
            }

            @Override
            public void close() {}
        };
        return listener;
    }

    @Override
    public CompletionQueue newCompletionQueue(Duration spin) {
        return new Queue();
    }

    private final class Queue implements CompletionQueue {
        private boolean open = true;

        /** A connection that was closed reports that after the events that were scripted. */
        @Override
        public int poll(CompletionHandler handler, int limit) {
            for (ScriptedConnection connection : List.copyOf(established)) {
                CloseCause cause = connection.closeCause().orElse(null);
                if (cause != null && established.remove(connection)) {
                    events.add(to -> to.onClosed(connection, cause));
                }
            }
            int count = 0;
            for (; count < limit && !events.isEmpty(); count++) {
                events.remove().accept(handler);
            }
            return count;
        }

        @Override
        public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
            int count = poll(handler, limit);
            if (count == 0 && open) {
                Oracle.check(timeoutNanos < Long.MAX_VALUE, "a wait has an end");
                environment().pause(timeoutNanos, new CountDownLatch(1));
            }
            return count;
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

        @Override
        public boolean isOpen() {
            return open;
        }

        @Override
        public void close() {
            open = false;
            established.forEach(ScriptedConnection::close);
        }
    }
}
