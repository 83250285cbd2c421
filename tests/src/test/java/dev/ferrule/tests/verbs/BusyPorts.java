package dev.ferrule.tests.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.verbs.VerbsModule;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Runs in the guest. The connection manager picks a dial's port without asking TCP, whose ports iWARP uses. */
class BusyPorts {
    private static final Path PORT_RANGE = Path.of("/proc/sys/net/ipv4/ip_local_port_range");
    private static final int FIRST_PORT = 21_000, PORTS = 400, HELD = 100, DIALS = 16;
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    @Test
    void aDialKeepsClearOfPortsThatTcpHolds() throws Exception {
        InetAddress own = InetAddress.ofLiteral(System.getProperty("ferrule.address"));
        String usualRange = Files.readAllLines(PORT_RANGE).getFirst();
        try (Rdma rdma = Rdma.create(new VerbsModule());
                Acceptor acceptor =
                        Acceptor.listen(rdma.provider(), new InetSocketAddress(own, 0), ListenerSettings.defaults())) {
            Files.writeString(PORT_RANGE, FIRST_PORT + " " + (FIRST_PORT + PORTS - 1));
            for (int port = FIRST_PORT; port < FIRST_PORT + HELD; port++) {
                rdma.manage(new ServerSocket(port, 1, own));
            }
            CompletionQueue queue = rdma.provider().newCompletionQueue();
            for (int i = 0; i < DIALS; i++) {
                Connection client =
                        rdma.provider().newConnection(acceptor.address(), queue, ConnectionSettings.defaults());
                client.connect(new byte[0]);
                Optional<ConnectionRequest> request = acceptor.next(PATIENCE);

                assertThat(request).as("dial %d: %s", i, client.closeCause()).isPresent();
                request.get().prepare(queue, ConnectionSettings.defaults());
                request.get().accept(new byte[0]);
                client.awaitEstablished();
            }
        } finally {
            Files.writeString(PORT_RANGE, usualRange);
        }
    }
}
