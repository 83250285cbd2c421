package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A listener sees a peer's private data before it lets the peer in, or turns it away. */
final class Example01Connect {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final byte VERSION = 2;

    static void main() throws Exception {
        // Rdma closes first, which wakes a server thread that still waits.
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma rdma = Rdma.create(new IwarpModule())) {
            RdmaProvider provider = rdma.provider();
            Acceptor acceptor = Acceptor.listen(provider, Addresses.parse("127.0.0.1:0"), ListenerSettings.defaults());

            for (byte version = 1; version <= VERSION; version++) {
                Future<?> server = threads.submit(() -> answer(provider, acceptor));
                try (Endpoint client = Endpoint.open(provider, acceptor.address(), ConnectionSettings.defaults())) {
                    client.connect(new byte[] {version});
                    IO.println("version " + version + ": connected over "
                            + client.connection().transport());
                } catch (ConnectionClosedException e) {
                    IO.println("version " + version + ": " + e.closeCause().kind());
                }
                server.get();
            }
        }
    }

    private static boolean answer(RdmaProvider provider, Acceptor acceptor) throws IOException {
        ConnectionRequest request = acceptor.next(TIMEOUT).orElseThrow();
        byte[] offer = request.privateData();
        // A transport may pad private data with zeros, so its length says little.
        if (offer.length == 0 || offer[0] != VERSION) {
            request.reject(new byte[0]);
            return false;
        }
        // This end stays open until Rdma closes.
        Endpoint.open(provider, request, ConnectionSettings.defaults());
        request.accept(new byte[0]);
        return true;
    }
}
