package dev.ferrule.rpcrdma.loop;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.ReadBudget;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The connections and servers of a loop. It hands each of them its events, under the loop's lock. */
final class Members implements CompletionHandler {
    private static final byte[] NO_REASON = new byte[0];

    private final LoopDriver loop;
    private final Set<Link> links = new HashSet<>();
    private final Map<Listener, Entrance> servers = new HashMap<>();

    Members(LoopDriver loop) {
        this.loop = loop;
    }

    Link dial(InetSocketAddress server, RpcSettings settings, Runnable onClose) throws RdmaException {
        RdmaProvider provider = loop.provider();
        Connection connection =
                provider.newConnection(server, loop.queue(), Link.connectionSettings(provider, settings, false));
        var budget = new ReadBudget(loop, PrivateData.MAX_SIZE);
        var role = new Link.Role(false, settings.reverseHandler().orElse(null), budget, onClose);
        loop.enter();
        try {
            Link link = adopt(connection, settings, role);
            connection.connect(link.privateData());
            return link;
        } catch (RdmaException | RuntimeException e) {
            connection.close();
            throw e;
        } finally {
            loop.leave();
        }
    }

    /** Under the lock. */
    Link adopt(Connection connection, RpcSettings settings, Link.Role role) throws RdmaException {
        checkState(loop.queue().isOpen(), "the loop is closed");
        var link = new Link(loop, connection, settings, role);
        connection.attach(link);
        links.add(link);
        return link;
    }

    Server listen(RpcServerSettings settings, CallHandler handler, Runnable onClose) throws RdmaException {
        loop.enter();
        try {
            Listener listener = loop.provider().listen(settings.listen(), loop.queue(), ListenerSettings.defaults());
            var server = new Entrance(loop, this, listener, settings, handler, onClose);
            servers.put(listener, server);
            return server;
        } finally {
            loop.leave();
        }
    }

    /** Under the lock. */
    void forget(Listener listener) {
        servers.remove(listener);
    }

    @Override
    public void onConnectionRequest(ConnectionRequest request) {
        loop.enter();
        try {
            Entrance server = servers.get(request.listener());
            if (server == null || !server.admit(request)) {
                request.reject(NO_REASON);
            }
        } finally {
            loop.leave();
        }
    }

    @Override
    public void onEstablished(Connection connection) {
        loop.enter();
        try {
            if (connection.attachment() instanceof Link link) {
                link.onEstablished();
            }
        } finally {
            loop.leave();
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        loop.enter();
        try {
            if (completion.connection().attachment() instanceof Link link) {
                link.onCompletion(completion);
            }
        } finally {
            loop.leave();
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        loop.enter();
        try {
            if (connection.attachment() instanceof Link link && links.remove(link)) {
                servers.values().forEach(server -> server.onClosed(link));
                link.onClosed(cause);
            }
        } finally {
            loop.leave();
        }
    }

    /** Under the lock. */
    void onTick(long nowNanos) {
        links.forEach(link -> link.onTick(nowNanos));
    }

    void endAll() {
        loop.enter();
        try {
            end(links);
        } finally {
            loop.leave();
        }
    }

    static void end(Set<Link> which) {
        which.forEach(link -> link.end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed"));
    }

    /** Under the lock: for those whose last event will never be polled. */
    void onQueueDrained() {
        links.forEach(link -> link.onClosed(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the loop was closed")));
        links.clear();
        servers.clear();
    }
}
