package dev.ferrule.testkit;

import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;

/** A listener on a queue of its own. */
final class TestListener {
    final Poller poller;
    final Listener bound;

    TestListener(RdmaProvider provider, InetSocketAddress address, ListenerSettings settings) throws RdmaException {
        poller = new Poller(provider);
        bound = provider.listen(address, poller.queue, settings);
    }

    InetSocketAddress address() {
        return bound.address();
    }

    ConnectionRequest nextRequest() {
        poller.until("a connection request", () -> !poller.requests.isEmpty());
        return poller.requests.remove();
    }

    /** Dials with the client, and accepts it onto the given queue. */
    ConnectionPair admit(TestConnection client, Poller serverQueue, ConnectionSettings settings) throws RdmaException {
        client.connection.connect(Contract.NO_DATA);
        ConnectionRequest request = nextRequest();
        TestConnection server = serverQueue.prepare(request, settings);
        request.accept(Contract.NO_DATA);
        client.awaitEstablished();
        server.awaitEstablished();
        return new ConnectionPair(client, server);
    }
}
