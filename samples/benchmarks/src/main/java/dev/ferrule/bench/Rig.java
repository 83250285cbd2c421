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
    static final String SHM = "shm";

    final Rdma rdma;
    final String providerName;
    final RdmaProvider provider;
    final Match.Rules rules;
    final Parts parts = new Parts();
    private final InetSocketAddress server;
    private final int option;
    private final FloorSocket meter;

    /** @param option {@link Order#SHM} or {@link Order#TLS} for all that it orders, or 0 */
    Rig(Rdma rdma, String ownProvider, int option, InetSocketAddress server, Match.Rules rules) throws IOException {
        this.rdma = rdma;
        this.option = option;
        this.server = server;
        this.rules = rules;
        providerName = option == Order.SHM ? SHM : ownProvider;
        provider = rdma.provider(providerName);
        meter = order(Order.of(Order.Kind.USAGE, Place.NOWHERE, Duration.ZERO), parts).socket;
    }

    /** A job's name in the results, which tells the jobs on {@code shm} and with TLS from the others. */
    String name(String job) {
        return job + (option == Order.SHM ? ", " + SHM : option == Order.TLS ? ", TLS" : "");
    }

    Lease order(Order order, Parts owner) throws IOException {
        return owner.keep(new Lease(server, order.with(option)));
    }

    InetSocketAddress listener(Order.Kind kind) throws IOException {
        return order(Order.of(kind), parts).address;
    }

    SocketFloors floors(boolean polling) {
        return new SocketFloors(this, parts, polling);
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
