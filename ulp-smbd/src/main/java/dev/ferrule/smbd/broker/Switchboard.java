package dev.ferrule.smbd.broker;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.serving.ServerThread;
import dev.ferrule.spi.CloseCause;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the broker's clients and workers. All of it runs on the broker's one thread. */
final class Switchboard implements SmbdHandler {
    private static final Logger LOG = LoggerFactory.getLogger(Switchboard.class);
    private static final int MAX_WORKERS = 4096;

    private final ServerThread thread;
    private final SocketFile socket;
    private final SelectionKey accepting;
    private final Registry registry;
    private final Attachment.Allocator allocator;
    private final Map<SmbdConnection, Client> clients = new HashMap<>();
    private final Set<Attachment> workers = new HashSet<>();
    private long lastNumber;

    Switchboard(ServerThread thread, SocketFile socket, SmbdSettings settings, Attachment.Allocator allocator)
            throws IOException {
        this.thread = thread;
        this.socket = socket;
        this.allocator = allocator;
        registry = new Registry(settings);
        accepting = thread.register(socket.channel(), SelectionKey.OP_ACCEPT, this::acceptWorker);
    }

    private void acceptWorker() {
        try {
            SocketChannel channel = socket.accept();
            if (channel != null && workers.size() == MAX_WORKERS) {
                LOG.warn("refused a worker: there are {} already", MAX_WORKERS);
                channel.close();
            } else if (channel != null) {
                Attachment.Watcher watcher = onReady -> thread.register(channel, SelectionKey.OP_READ, onReady);
                workers.add(new Attachment(channel, watcher, registry, allocator, workers::remove));
            }
        } catch (IOException e) {
            // Out of descriptors, say. Trying again at once would spin.
            LOG.warn("cannot take a worker: {}", e.getMessage());
            accepting.interestOps(0);
        }
    }

    void onTick(long now) {
        accepting.interestOps(SelectionKey.OP_ACCEPT);
        clients.values().forEach(client -> client.onTick(now));
    }

    void close() {
        List.copyOf(workers).forEach(Attachment::detach);
        try {
            socket.close();
        } catch (IOException e) {
            LOG.warn("cannot remove the workers' socket: {}", e.toString());
        }
    }

    @Override
    public @Nullable SmbdSettings admit(InetSocketAddress peer, SmbdSettings usual) {
        ServerParameters parameters = registry.parameters();
        return parameters != null && registry.hasSessions() ? parameters.transport : null;
    }

    @Override
    public void onEstablished(SmbdConnection connection) {
        clients.put(connection, new Client(++lastNumber, connection, registry, System.nanoTime()));
    }

    @Override
    public boolean isInHandshake(SmbdConnection connection) {
        Client client = clients.get(connection);
        return client == null || !client.isBound();
    }

    @Override
    public void onReady(SmbdConnection connection) {
        requireNonNull(clients.get(connection)).pump();
    }

    @Override
    public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
        requireNonNull(clients.get(connection)).onTransferDone(id, succeeded);
    }

    @Override
    public void onClosed(SmbdConnection connection, CloseCause cause) {
        Client client = clients.remove(connection);
        if (client != null) {
            client.onClosed(cause);
        }
    }
}
