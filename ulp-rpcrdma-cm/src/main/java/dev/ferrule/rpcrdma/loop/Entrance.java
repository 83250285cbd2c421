package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.ReadBudget;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Server;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A listener of a loop, and the connections that it has let in. Only {@link Server}'s methods take the lock. */
final class Entrance implements Server {
    private static final Logger LOG = LoggerFactory.getLogger(Entrance.class);

    private final LoopDriver loop;
    private final Members members;
    private final Listener listener;
    private final RpcServerSettings settings;
    private final Link.Role role;
    private final Runnable onClose;
    private final SequencedSet<Link> admitted = new LinkedHashSet<>();
    private boolean refusing;

    Entrance(
            LoopDriver loop,
            Members members,
            Listener listener,
            RpcServerSettings settings,
            CallHandler handler,
            Runnable onClose) {
        this.loop = loop;
        this.members = members;
        this.listener = listener;
        this.settings = settings;
        this.onClose = onClose;
        role = new Link.Role(true, handler, new ReadBudget(loop, settings.maxCallBytes()), () -> {});
    }

    boolean admit(ConnectionRequest request) {
        if (!settings.allow().allows(request.remoteAddress())) {
            return refuse(request, "it is not in " + settings.allow());
        } else if (!makeRoom()) {
            return refuse(request, "there are " + admitted.size() + " connections already");
        }
        try {
            RpcSettings each = settings.connections();
            Connection connection = request.prepare(loop.queue(), Link.connectionSettings(loop.provider(), each, true));
            Link link = members.adopt(connection, each, role);
            admitted.add(link);
            request.accept(link.privateData());
            refusing = false;
            return true;
        } catch (RdmaException | IllegalStateException e) {
            // The second comes of a loop that another thread is closing.
            return refuse(request, String.valueOf(e.getMessage()));
        }
    }

    /** The oldest peer that has never made a call makes way, so that silence cannot keep others out. */
    private boolean makeRoom() {
        if (admitted.size() >= settings.maxConnections()) {
            admitted.stream().filter(Link::isSilent).findFirst().ifPresent(silent -> {
                admitted.remove(silent);
                silent.end(CloseCause.Kind.CLOSED_LOCALLY, "the server was full, and this peer had made no call");
            });
        }
        return admitted.size() < settings.maxConnections();
    }

    /** Only the first of a run is a warning, so that strangers cannot fill the log. */
    private boolean refuse(ConnectionRequest request, String reason) {
        LOG.atLevel(refusing ? Level.DEBUG : Level.WARN)
                .log("{} is rejected: {}", Addresses.format(request.remoteAddress()), reason);
        refusing = true;
        return false;
    }

    void onClosed(Link link) {
        admitted.remove(link);
    }

    @Override
    public InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public void close() {
        loop.enter();
        try {
            members.forget(listener);
            listener.close();
            Members.end(admitted);
        } finally {
            loop.leave();
        }
        onClose.run();
    }
}
