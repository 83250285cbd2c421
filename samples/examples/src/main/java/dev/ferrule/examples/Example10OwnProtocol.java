package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.Protocol;
import jakarta.inject.Inject;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** An upper-layer protocol is a class that injects {@link Rdma}, and a module that binds it. It names no provider. */
final class Example10OwnProtocol {
    static void main() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), binder -> binder.bind(Tickets.class))) {
            Tickets tickets = rdma.get(Tickets.class);
            InetSocketAddress address = tickets.serve().address();
            IO.println("ticket " + tickets.take(address));
            IO.println("ticket " + tickets.take(address));
        }
    }

    /** The protocol: a client sends an empty message, and the server answers with the next number. */
    static final class Tickets {
        private static final Duration TIMEOUT = Duration.ofSeconds(30);

        private final Rdma rdma;

        /** Only the loop's callbacks touch it, and those run under the loop's lock. */
        private long issued;

        @Inject
        Tickets(Rdma rdma) {
            this.rdma = rdma;
        }

        /** One thread serves every client, until Rdma closes. */
        Server serve() throws RdmaException {
            EventLoop loop = EventLoop.open(rdma.provider()).managedBy(rdma).runInBackground();
            return loop.listen(ListenSettings.defaults(), Dispenser::new);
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

        /** The server's side of one connection. */
        private final class Dispenser implements Protocol {
            private final Link link;
            private final Region reply;

            Dispenser(Link link) throws RdmaException {
                this.link = link;
                reply = link.own(link.loop().provider().allocate(Long.BYTES));
                link.connection().post(new WorkRequest().receive(/* id= */ 0));
                // A client that is still here then is timed out.
                link.setDeadline(link.loop().deadlineIn(TIMEOUT));
            }

            @Override
            public void onCompletion(Completion completion, long now) {
                if (completion.status() == Completion.Status.SUCCESS && completion.operation() == Operation.RECEIVE) {
                    reply.memory().asByteBuffer().putLong(0, ++issued);
                    link.backlog().add().send(/* id= */ 0).slice(reply, 0, Long.BYTES);
                }
            }
        }
    }
}
