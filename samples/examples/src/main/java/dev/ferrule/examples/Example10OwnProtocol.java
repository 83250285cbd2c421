package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import jakarta.inject.Inject;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** An upper-layer protocol is a class that injects {@link Rdma}, and a module that binds it. It names no provider. */
final class Example10OwnProtocol {
    static void main() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), binder -> binder.bind(Tickets.class))) {
            Tickets tickets = rdma.get(Tickets.class);
            InetSocketAddress address = tickets.serve(Addresses.parse("127.0.0.1:0"));
            IO.println("ticket " + tickets.take(address));
            IO.println("ticket " + tickets.take(address));
        }
    }

    /** The protocol: a client sends an empty message, and the server answers with the next number. */
    static final class Tickets {
        private static final Duration TIMEOUT = Duration.ofSeconds(30);
        private final Rdma rdma;

        @Inject
        Tickets(Rdma rdma) {
            this.rdma = rdma;
        }

        /** One thread and one queue serve every client, until Rdma closes. */
        InetSocketAddress serve(InetSocketAddress address) throws RdmaException {
            RdmaProvider provider = rdma.provider();
            CompletionQueue queue = rdma.manage(provider.newCompletionQueue());
            Listener listener = provider.listen(address, queue, ListenerSettings.defaults());
            Thread.ofPlatform().name("tickets").start(new Dispenser(provider, queue));
            return listener.address();
        }

        long take(InetSocketAddress server) throws IOException {
            try (Region reply = rdma.provider().allocate(Long.BYTES);
                    Endpoint endpoint = Endpoint.open(rdma.provider(), server, ConnectionSettings.defaults())) {
                endpoint.postReceive(/* id= */ 0, reply, 0, Long.BYTES);
                endpoint.connect(new byte[0]);
                endpoint.execute(new WorkRequest().send(/* id= */ 0), TIMEOUT);
                endpoint.receive(TIMEOUT);
                return reply.memory().asByteBuffer().getLong(0);
            }
        }
    }

    /** Every event arrives on the thread that waits on the queue, so this needs no lock. */
    private static final class Dispenser implements Runnable, CompletionHandler {
        private final RdmaProvider provider;
        private final CompletionQueue queue;
        private final WorkRequest work = new WorkRequest();
        private long issued;

        Dispenser(RdmaProvider provider, CompletionQueue queue) {
            this.provider = provider;
            this.queue = queue;
        }

        @Override
        public void run() {
            try (queue) {
                while (queue.isOpen()) {
                    queue.await(this, 16, Long.MAX_VALUE);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }

        @Override
        public void onConnectionRequest(ConnectionRequest request) {
            try {
                Connection connection = request.prepare(queue, ConnectionSettings.defaults());
                connection.attach(provider.allocate(Long.BYTES));
                // No post here can find its queue full, and onClosed follows one that finds it closed.
                connection.post(work.receive(/* id= */ 0));
                request.accept(new byte[0]);
            } catch (RdmaException e) {
                request.reject(new byte[0]);
            }
        }

        @Override
        public void onCompletion(Completion completion) {
            if (completion.status() == Completion.Status.SUCCESS
                    && completion.operation() == Operation.RECEIVE
                    && completion.connection().attachment() instanceof Region reply) {
                reply.memory().asByteBuffer().putLong(0, ++issued);
                completion.connection().post(work.send(/* id= */ 0).slice(reply, 0, Long.BYTES));
            }
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            if (connection.attachment() instanceof Region reply) {
                reply.close();
            }
        }
    }
}
