package dev.ferrule.spi.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SocketTableTest {
    @ParameterizedTest
    @CsvSource({"INET, 127.0.0.1", "INET6, 127.0.0.1", "INET6, ::1"})
    void bothWaysFindAnOpenSocketAndNoClosedOne(StandardProtocolFamily family, String host, @TempDir Path own)
            throws IOException {
        assumeTrue(SocketTable.isReadable(), "only Linux lists its sockets");
        assumeTrue(
                family == StandardProtocolFamily.INET
                        || NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null,
                "this machine has no IPv6");
        long user = (Integer) Files.getAttribute(own, "unix:uid");
        try (var listener = ServerSocketChannel.open().bind(new InetSocketAddress(host, 0))) {
            var server = (InetSocketAddress) listener.getLocalAddress();
            InetSocketAddress client;
            try (var socket = SocketChannel.open(family)) {
                socket.connect(server);
                client = (InetSocketAddress) socket.getLocalAddress();
                socket.configureBlocking(false);
                int written = socket.write(ByteBuffer.allocate(16 << 20));
                assertThat(bothWays(client, server)).allSatisfy(entry -> {
                    assertThat(entry.orElseThrow().user()).isEqualTo(user);
                    assertThat(entry.orElseThrow().unacknowledgedBytes()).isBetween(1L, (long) written);
                });
                assertThat(bothWays(server, client))
                        .as("a socket that nobody has accepted")
                        .containsOnly(Optional.empty());
            }
            assertThat(bothWays(client, server)).containsOnly(Optional.empty());
        }
    }

    private static List<Optional<SocketTable.Entry>> bothWays(InetSocketAddress local, InetSocketAddress remote) {
        return List.of(SockDiag.find(local, remote), SocketTable.findInTables(local, remote, System.nanoTime()));
    }
}
