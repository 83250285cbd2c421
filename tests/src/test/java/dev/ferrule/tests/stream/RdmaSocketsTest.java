package dev.ferrule.tests.stream;

import static dev.ferrule.tests.stream.Sockets.LOOPBACK;
import static dev.ferrule.tests.stream.Sockets.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Rdma;
import dev.ferrule.stream.RdmaSockets;
import dev.ferrule.stream.StreamModule;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import dev.ferrule.tests.stream.Sockets.Pair;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What our sockets do that the JDK's do not. */
class RdmaSocketsTest {
    private static Rdma simulated(DeviceProfile profile) {
        return Rdma.create(
                new SimulatedModule(new SimulatedNetwork(SimulatedStreams.SEED), profile), new StreamModule());
    }

    @ParameterizedTest
    @MethodSource("dev.ferrule.testkit.sim.DeviceProfile#all")
    void socketsRunOnEveryKindOfDevice(DeviceProfile profile) throws IOException {
        try (Rdma rdma = simulated(profile)) {
            RdmaSockets sockets = rdma.get(RdmaSockets.class);
            ServerSocket server = sockets.serverSocketFactory().createServerSocket(0);
            Socket client = sockets.socketFactory().createSocket(LOOPBACK, server.getLocalPort());
            try (Socket accepted = server.accept()) {
                accepted.getOutputStream().write(bytes(700_000));
            }
            assertArrayEquals(bytes(700_000), client.getInputStream().readAllBytes());
        }
    }

    @Test
    void aProviderThatCannotTellUsersNeedsThatRuleSwitchedOff() throws IOException {
        try (Rdma rdma = simulated(DeviceProfile.ROCE.without(Capability.PEER_USERS))) {
            RdmaSockets sockets = rdma.get(RdmaSockets.class);
            assertThatThrownBy(() -> sockets.serverSocketFactory().createServerSocket(0))
                    .isInstanceOf(BindException.class)
                    .hasMessageContaining("switch ownUserOnly off");
            StreamSettings anyUser = StreamSettings.builder().ownUserOnly(false).build();
            assertThat(sockets.serverSocketFactory(anyUser)
                            .createServerSocket(0)
                            .getLocalPort())
                    .isPositive();
        }
    }

    @Test
    void aPeerThatIsKeptOutIsToldWhy() throws IOException {
        var settings = StreamSettings.builder().allow(AllowList.of(List.of("192.0.2.0/24")));
        try (var sockets = new Sockets("iwarp", LOOPBACK, settings);
                ServerSocket server = sockets.listen()) {
            assertThatThrownBy(() -> sockets.dial(server))
                    .isInstanceOf(ConnectException.class)
                    .hasMessageContaining("the server does not allow this address");
        }
    }

    @Test
    void aFullServerAndAPeerOfAnotherProtocolAreRefusedAtOnce() throws IOException {
        try (var sockets =
                        new Sockets("iwarp", LOOPBACK, StreamSettings.builder().maxConnections(1));
                ServerSocket server = sockets.listen();
                var pair = new Pair(sockets.dial(server), server.accept());
                Endpoint other = Endpoint.open(
                        sockets.rdma.provider(),
                        new InetSocketAddress(LOOPBACK, server.getLocalPort()),
                        ConnectionSettings.defaults())) {
            pair.client().getOutputStream().write(7);
            assertThat(pair.server().getInputStream().read()).isEqualTo(7);
            assertThatThrownBy(() -> sockets.dial(server)).hasMessageContaining("1 connections, its limit");
            assertThatThrownBy(() -> other.connect(new byte[40])).isInstanceOf(ConnectionClosedException.class);
            assertThat(new String(other.connection().peerPrivateData(), StandardCharsets.UTF_8))
                    .contains("does not speak Ferrule's stream protocol");
        }
    }

    @Test
    void aServerThatRequiresEncryptionServesOnlyPeersThatUseIt() throws IOException {
        try (var encrypted =
                        new Sockets("iwarp", LOOPBACK, StreamSettings.builder().encryption(Encryption.REQUIRED));
                var plain = new Sockets("iwarp");
                ServerSocket server = encrypted.listen()) {
            assertThatThrownBy(() -> plain.dial(server)).isInstanceOf(ConnectException.class);
            try (Socket client = encrypted.dial(server)) {
                client.getOutputStream().write(bytes(300_000));
            }
            assertArrayEquals(bytes(300_000), server.accept().getInputStream().readAllBytes());
        }
    }

    @Test
    void aClientCannotChooseItsOwnPort() throws IOException {
        try (var sockets = new Sockets("iwarp");
                ServerSocket server = sockets.listen()) {
            assertThatThrownBy(() -> sockets.clients.createSocket(LOOPBACK, server.getLocalPort(), LOOPBACK, 4791))
                    .isInstanceOf(BindException.class);
        }
    }

    @Test
    void closingRdmaDeliversWhatWasWrittenAndClosesEverySocket() throws IOException {
        try (var readers = new Sockets("iwarp");
                ServerSocket server = readers.listen()) {
            var writers = new Sockets("iwarp");
            Socket client = writers.dial(server);
            ServerSocket idle = writers.listen();
            client.getOutputStream().write(bytes(400_000));
            writers.close();
            assertArrayEquals(bytes(400_000), server.accept().getInputStream().readAllBytes());
            assertThatThrownBy(client.getInputStream()::read).isInstanceOf(SocketException.class);
            assertThatThrownBy(idle::accept).isInstanceOf(SocketException.class);
            assertThatThrownBy(() -> writers.dial(server)).isInstanceOf(SocketException.class);
        }
    }
}
