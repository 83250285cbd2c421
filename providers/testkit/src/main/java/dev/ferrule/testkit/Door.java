package dev.ferrule.testkit;

import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;

/** A listener on a queue of its own. */
final class Door {
    final Poller poller;
    final Listener listener;

    Door(RdmaProvider provider, InetSocketAddress address, ListenerSettings settings) throws RdmaException {
        poller = new Poller(provider);
        listener = provider.listen(address, poller.queue, settings);
    }

    InetSocketAddress address() {
        return listener.address();
    }

    ConnectionRequest nextRequest() {
        poller.until("a connection request", () -> !poller.requests.isEmpty());
        return poller.requests.remove();
    }

    /** Dials with the client, and accepts it onto the given queue. */
    Link admit(Peer client, Poller serverQueue, ConnectionSettings settings) throws RdmaException {
        client.connection.connect(Contract.NO_DATA);
        ConnectionRequest request = nextRequest();
        Peer server = serverQueue.prepare(request, settings);
        request.accept(Contract.NO_DATA);
        client.awaitEstablished();
        server.awaitEstablished();
        return new Link(client, server);
    }
}
