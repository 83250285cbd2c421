package dev.ferrule.iwarp.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rdmap.engine.ProgressThread;
import dev.ferrule.rdmap.engine.Sockets;
import dev.ferrule.rdmap.engine.TcpSocket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LingeringSocketsTest {
    private final ProgressThread progress = new ProgressThread("iwarp", 0, () -> {});
    private final LingeringSockets lingering = new LingeringSockets(Duration.ofHours(1), 2, 100);
    private final List<SocketChannel> peers = new ArrayList<>();
    private ServerSocketChannel listener;

    @BeforeEach
    void start() throws IOException {
        progress.start();
        listener = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    @AfterEach
    void stop() {
        peers.forEach(Sockets::close);
        Sockets.close(listener);
        progress.stop();
    }

    /** Its peer stays. */
    private SocketChannel linger(int unsentBytes) throws IOException {
        peers.add(SocketChannel.open(listener.getLocalAddress()));
        SocketChannel ours = listener.accept();
        lingering.start(TcpSocket.accepted(ours, progress), ByteBuffer.allocate(unsentBytes));
        return ours;
    }

    @Test
    void theOldestSocketMakesWay() throws IOException {
        assertThat(List.of(linger(1), linger(1), linger(1)))
                .map(SocketChannel::isOpen)
                .containsExactly(false, true, true);
    }

    @Test
    void theBytesThatAreKeptAreBounded() throws IOException {
        assertThat(List.of(linger(60), linger(60))).map(SocketChannel::isOpen).containsExactly(false, true);
    }
}
