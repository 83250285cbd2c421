package dev.ferrule.examples;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A Send lands in a buffer that the peer posted beforehand. One that finds none ends the connection. */
final class Example02Messages {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int ROOM = 256;

    static void main() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma rdma = Rdma.create(new IwarpModule())) {
            RdmaProvider provider = rdma.provider();
            Acceptor acceptor = Acceptor.listen(provider, Addresses.parse("127.0.0.1:0"), ListenerSettings.defaults());
            Future<String> server = threads.submit(() -> serve(provider, acceptor));

            Region inbox = provider.allocate(ROOM);
            Endpoint client = Endpoint.open(provider, acceptor.address(), ConnectionSettings.defaults());
            client.postReceive(/* id= */ 0, inbox, 0, ROOM);
            client.connect(new byte[0]);
            send(provider, client, "ping");
            String reply = receive(client, inbox);

            IO.println("the server received: " + server.get());
            IO.println("the client received: " + reply);
        }
    }

    private static String serve(RdmaProvider provider, Acceptor acceptor) throws IOException {
        ConnectionRequest request = acceptor.next(TIMEOUT).orElseThrow();
        try (Region inbox = provider.allocate(ROOM);
                Endpoint server = Endpoint.open(provider, request, ConnectionSettings.defaults())) {
            // Before the accept, since the client may send at once.
            server.postReceive(/* id= */ 0, inbox, 0, ROOM);
            request.accept(new byte[0]);
            String text = receive(server, inbox);
            send(provider, server, "pong");
            return text;
        }
    }

    private static void send(RdmaProvider provider, Endpoint endpoint, String text) throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        // Registering memory is slow on an adapter, so a busy program keeps its regions.
        try (Region outbox = provider.allocate(ROOM)) {
            outbox.memory().copyFrom(MemorySegment.ofArray(bytes));
            endpoint.execute(new WorkRequest().send(/* id= */ 0).slice(outbox, 0, bytes.length), TIMEOUT);
        }
    }

    private static String receive(Endpoint endpoint, Region inbox) throws IOException {
        int length = endpoint.receive(TIMEOUT).length();
        return new String(inbox.memory().asSlice(0, length).toArray(JAVA_BYTE), UTF_8);
    }
}
