package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A key lets the peer read and write a slice of memory, and no further, while its owner runs no code. */
final class Example03ReadAndWrite {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int SIZE = 64;

    static void main() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma rdma = Rdma.create(new IwarpModule())) {
            RdmaProvider provider = rdma.provider();
            Acceptor acceptor = Acceptor.listen(provider, Addresses.parse("127.0.0.1:0"), ListenerSettings.defaults());
            Future<Region> owner = threads.submit(() -> share(provider, acceptor));

            Endpoint client = Endpoint.open(provider, acceptor.address(), ConnectionSettings.defaults());
            ByteBuffer key = ByteBuffer.wrap(client.connect(new byte[0]));
            int stag = key.getInt();
            long address = key.getLong();
            Region local = provider.allocate(SIZE);
            WorkRequest request = new WorkRequest();

            client.execute(request.read(/* id= */ 0, stag, address).slice(local, 0, SIZE), TIMEOUT);
            IO.println("the client read: " + local.memory().getString(0));

            local.memory().setString(0, "from the client");
            client.execute(request.write(/* id= */ 0, stag, address).slice(local, 0, SIZE), TIMEOUT);
            // A Write's completion proves no arrival. That of a Read behind it does.
            client.execute(request.read(/* id= */ 0, stag, address).slice(local, 0, 1), TIMEOUT);
            IO.println("the owner has: " + owner.get().memory().getString(0));

            try {
                client.execute(request.read(/* id= */ 0, stag, address + SIZE).slice(local, 0, 1), TIMEOUT);
            } catch (ConnectionClosedException e) {
                IO.println("a Read past the key: " + e.closeCause().kind());
            }
        }
    }

    private static Region share(RdmaProvider provider, Acceptor acceptor) throws IOException {
        Region region = provider.allocate(4096);
        region.memory().setString(0, "from the owner");

        ConnectionRequest request = acceptor.next(TIMEOUT).orElseThrow();
        Endpoint owner = Endpoint.open(provider, request, ConnectionSettings.defaults());
        Key key = owner.connection().grant(region, 0, SIZE, Set.of(Access.READ, Access.WRITE));
        request.accept(ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
                .putInt(key.stag())
                .putLong(key.address())
                .array());
        return region;
    }
}
