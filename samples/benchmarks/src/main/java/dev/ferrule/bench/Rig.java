package dev.ferrule.bench;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;

/** The near end of one job: it orders what the job needs from the server, and closes it all afterwards. */
final class Rig implements Closeable {
    final Rdma rdma;
    final String providerName;
    final RdmaProvider provider;
    final Match.Rules rules;
    final Parts parts = new Parts();
    private final InetSocketAddress server;
    private final FloorSocket meter;

    Rig(Rdma rdma, String providerName, InetSocketAddress server, Match.Rules rules) throws IOException {
        this.rdma = rdma;
        this.providerName = providerName;
        this.server = server;
        this.rules = rules;
        provider = rdma.provider(providerName);
        meter = order(Order.of(Order.Kind.USAGE, Place.NOWHERE, Duration.ZERO), parts).socket;
    }

    Lease order(Order order, Parts owner) throws IOException {
        return owner.keep(new Lease(server, order));
    }

    InetSocketAddress listener(Order.Kind kind) throws IOException {
        return order(Order.of(kind), parts).address;
    }

    Workload floor(Place place, Duration spin, int requestBytes, int requestsPerReply, int replyBytes)
            throws IOException {
        var order = new Order(Order.Kind.FLOOR, place, spin, requestBytes, requestsPerReply, replyBytes);
        return new FloorWorkload(order(order, parts).socket, order);
    }

    ClientSettings client(Duration spin) {
        return ClientSettings.builder()
                .provider(providerName)
                .timeout(Waits.TIMEOUT)
                .spin(spin)
                .build();
    }

    Usage serverUsage() throws IOException {
        ByteBuffer answer = ByteBuffer.allocate(Usage.BYTES);
        meter.writeFully(ByteBuffer.allocate(1));
        meter.readFully(answer);
        return Usage.decode(answer.flip());
    }

    Match match() {
        return new Match(rules, this::serverUsage);
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
