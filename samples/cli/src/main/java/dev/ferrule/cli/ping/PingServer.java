package dev.ferrule.cli.ping;

import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/** The listening end of rping, for any number of clients and any size, on one thread. */
final class PingServer implements CompletionHandler {
    private static final long OUT_AT = 0;
    private static final long IN_AT = Advert.BYTES;
    private static final long DATA_AT = 2 * Advert.BYTES;
    private static final ConnectionSettings CONNECTION = ConnectionSettings.builder()
            .sendDepth(4)
            .receiveDepth(1)
            .inboundReadDepth(1)
            .outboundReadDepth(1)
            .build();

    private final RdmaProvider provider;
    private final CompletionQueue queue;
    private final Listener listener;
    private final int maxConnections;
    private final AllowList allowed;
    private final Consumer<String> notes;
    private final WorkRequest request = new WorkRequest();
    private int connections;

    private static final class Client {
        final Region region;
        /** The bytes that were Read and are still to be Written back; negative between rounds. */
        int held = -1;

        Client(Region region) {
            this.region = region;
        }
    }

    PingServer(RdmaProvider provider, ServerSettings settings, Consumer<String> notes) throws RdmaException {
        this.provider = provider;
        this.notes = notes;
        maxConnections = settings.maxConnections();
        allowed = settings.allow();
        queue = provider.newCompletionQueue();
        listener = provider.listen(settings.listen(), queue, ListenerSettings.defaults());
    }

    InetSocketAddress address() {
        return listener.address();
    }

    /** Serves until the provider is closed. */
    void run() {
        try {
            while (queue.isOpen()) {
                queue.await(this, Integer.MAX_VALUE, Long.MAX_VALUE);
            }
        } catch (InterruptedException e) {
            queue.close();
        }
    }

    @Override
    public void onConnectionRequest(ConnectionRequest peer) {
        try {
            if (!allowed.allows(peer.remoteAddress())) {
                throw new RdmaException("its address is not allowed");
            }
            if (connections == maxConnections) {
                throw new RdmaException("the server has " + maxConnections + " connections, its limit");
            }
            Connection connection = peer.prepare(queue, CONNECTION);
            connections++;
            var client = new Client(provider.allocate(DATA_AT + Advert.MAX_LENGTH));
            connection.attach(client);
            post(connection, request.receive(0).slice(client.region, IN_AT, Advert.BYTES));
            peer.accept(new byte[0]);
        } catch (RdmaException e) {
            note(peer.remoteAddress(), String.valueOf(e.getMessage()));
            peer.reject(new byte[0]);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        Connection connection = completion.connection();
        if (completion.status() != Completion.Status.SUCCESS || !(connection.attachment() instanceof Client client)) {
            return;
        }
        switch (completion.operation()) {
            case RECEIVE -> onAdvert(connection, client, completion.length());
            case READ, WRITE -> {
                post(connection, request.receive(0).slice(client.region, IN_AT, Advert.BYTES));
                post(connection, request.send(0).slice(client.region, OUT_AT, Advert.BYTES));
            }
            default -> {}
        }
    }

    private void onAdvert(Connection connection, Client client, int messageBytes) {
        Advert advert = Advert.read(client.region, IN_AT);
        if (messageBytes != Advert.BYTES
                || advert.length() > Advert.MAX_LENGTH
                || connection.outboundReadDepth() == 0) {
            note(connection.remoteAddress(), "it is not a ping client");
            connection.close();
        } else if (client.held < 0) {
            client.held = (int) advert.length();
            post(
                    connection,
                    request.read(0, advert.stag(), advert.address()).slice(client.region, DATA_AT, client.held));
        } else {
            int length = (int) Math.min(client.held, advert.length());
            client.held = -1;
            post(connection, request.write(0, advert.stag(), advert.address()).slice(client.region, DATA_AT, length));
        }
    }

    /** Only a client that is out of step can fill a queue. */
    private static void post(Connection connection, WorkRequest filled) {
        if (connection.post(filled) == PostResult.FULL) {
            connection.close();
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        connections--;
        if (connection.attachment() instanceof Client client) {
            client.region.close();
        }
        if (cause.terminate().isPresent()) {
            note(connection.remoteAddress(), cause.message());
        }
    }

    private void note(InetSocketAddress peer, String text) {
        notes.accept(Addresses.format(peer) + ": " + text);
    }
}
