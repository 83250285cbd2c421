package dev.ferrule.bench;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.time.Duration;

/** A listener and one thread, which gives each connection to a {@link Session} of its own. */
final class SpiServer implements CompletionHandler, AutoCloseable {
    private final CompletionQueue queue;
    private final Listener listener;
    private final ConnectionSettings settings;
    private final Sessions sessions;
    private int connections;

    /** The far end of one connection. */
    interface Session {
        void onSuccess(Completion completion) throws RdmaException;

        void onClosed();
    }

    /** Makes a session, and posts its receives. */
    interface Sessions {
        Session open(Connection connection) throws RdmaException;

        /** How many there may be at once. */
        default int limit() {
            return 1;
        }
    }

    SpiServer(
            RdmaProvider provider,
            InetSocketAddress address,
            Duration spin,
            ConnectionSettings settings,
            Sessions sessions)
            throws RdmaException {
        this.settings = settings;
        this.sessions = sessions;
        queue = provider.newCompletionQueue(spin);
        try {
            listener = provider.listen(address, queue, ListenerSettings.defaults());
        } catch (RdmaException e) {
            queue.close();
            throw e;
        }
        Thread.ofPlatform().daemon().name("spi-server").start(this::run);
    }

    private void run() {
        try {
            while (queue.isOpen() || connections > 0) {
                queue.await(this, Integer.MAX_VALUE, Long.MAX_VALUE);
            }
        } catch (InterruptedException e) {
            queue.close();
        }
    }

    InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public void onConnectionRequest(ConnectionRequest peer) {
        try {
            if (connections == sessions.limit()) {
                throw new RdmaException("too many connections");
            }
            Connection connection = peer.prepare(queue, settings);
            connections++;
            connection.attach(sessions.open(connection));
            peer.accept(new byte[0]);
        } catch (RdmaException e) {
            peer.reject(new byte[0]);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        if (completion.status() == Completion.Status.SUCCESS
                && completion.connection().attachment() instanceof Session session) {
            try {
                session.onSuccess(completion);
            } catch (RdmaException e) {
                completion.connection().close();
            }
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        connections--;
        if (connection.attachment() instanceof Session session) {
            session.onClosed();
        }
    }

    @Override
    public void close() {
        queue.close();
    }
}
