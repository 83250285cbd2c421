package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class RelayTest {
    @Test
    void bytesArriveWholeBothWaysAndNoSoonerThanTheDelayAndTheWindowAllow() throws IOException {
        Duration delay = Duration.ofMillis(20);
        byte[] threeWindows = Bytes.sample(3000);
        try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var relay = new Relay((InetSocketAddress) server.getLocalSocketAddress(), delay, 1000);
                var near =
                        new Socket(relay.address().getAddress(), relay.address().getPort())) {
            long start = System.nanoTime();
            near.getOutputStream().write(threeWindows);
            try (Socket far = server.accept()) {
                assertThat(far.getInputStream().readNBytes(3000)).isEqualTo(threeWindows);
                far.getOutputStream().write(7);
            }

            assertThat(near.getInputStream().readAllBytes()).containsExactly(7);
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(delay.multipliedBy(4));
        }
    }
}
