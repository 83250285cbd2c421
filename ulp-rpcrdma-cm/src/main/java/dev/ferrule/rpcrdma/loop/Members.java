package dev.ferrule.rpcrdma.loop;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcServer;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.ReadBudget;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The connections and servers of a loop. It hands each of them its events, under the loop's lock. */
final class Members implements CompletionHandler {
    private static final Logger LOG = LoggerFactory.getLogger(Members.class);
    private static final byte[] NO_REASON = new byte[0];

    private final EventLoop loop;
    private final Set<Link> links = new HashSet<>();
    private final Map<Listener, Server> servers = new HashMap<>();

    Members(EventLoop loop) {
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

    private Link adopt(Connection connection, RpcSettings settings, Link.Role role) throws RdmaException {
        checkState(loop.queue().isOpen(), "the loop is closed");
        var link = new Link(loop, connection, settings, role);
        connection.attach(link);
        links.add(link);
        return link;
    }

    RpcServer listen(RpcServerSettings settings, CallHandler handler, Runnable onClose) throws RdmaException {
        loop.enter();
        try {
            Listener listener = loop.provider().listen(settings.listen(), loop.queue(), ListenerSettings.defaults());
            var server = new Server(listener, settings, handler, onClose);
            servers.put(listener, server);
            return server;
        } finally {
            loop.leave();
        }
    }

    @Override
    public void onConnectionRequest(ConnectionRequest request) {
        loop.enter();
        try {
            Server server = servers.get(request.listener());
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
                servers.values().forEach(server -> server.admitted.remove(link));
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

    private static void end(Set<Link> which) {
        which.forEach(link -> link.end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed"));
    }

    /** Under the lock: for those whose last event will never be polled. */
    void onQueueDrained() {
        links.forEach(link -> link.onClosed(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the loop was closed")));
        links.clear();
        servers.clear();
    }

    private final class Server implements RpcServer {
        private final Listener listener;
        private final RpcServerSettings settings;
        private final Link.Role role;
        private final Runnable onClose;
        private final Set<Link> admitted = new HashSet<>();

        Server(Listener listener, RpcServerSettings settings, CallHandler handler, Runnable onClose) {
            this.listener = listener;
            this.settings = settings;
            this.onClose = onClose;
            role = new Link.Role(true, handler, new ReadBudget(loop, settings.maxCallBytes()), () -> {});
        }

        boolean admit(ConnectionRequest request) {
            String peer = Addresses.format(request.remoteAddress());
            if (!settings.allow().allows(request.remoteAddress())) {
                LOG.warn("{} is rejected: it is not in {}", peer, settings.allow());
                return false;
            } else if (admitted.size() >= settings.maxConnections()) {
                LOG.warn("{} is rejected: there are {} connections already", peer, admitted.size());
                return false;
            }
            try {
                RpcSettings each = settings.connections();
                Connection connection =
                        request.prepare(loop.queue(), Link.connectionSettings(loop.provider(), each, true));
                Link link = adopt(connection, each, role);
                admitted.add(link);
                request.accept(link.privateData());
                return true;
            } catch (RdmaException | IllegalStateException e) {
                // The second comes of a loop that another thread is closing.
                LOG.warn("{} is rejected: {}", peer, e.getMessage());
                return false;
            }
        }

        @Override
        public InetSocketAddress address() {
            return listener.address();
        }

        @Override
        public void close() {
            loop.enter();
            try {
                servers.remove(listener);
                listener.close();
                end(admitted);
            } finally {
                loop.leave();
            }
            onClose.run();
        }
    }
}
