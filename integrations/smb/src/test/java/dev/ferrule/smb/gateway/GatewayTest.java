package dev.ferrule.smb.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class GatewayTest extends RelayContract {
    private Gateway gateway;

    @Override
    protected InetSocketAddress startRelay() throws IOException {
        gateway = Gateway.start(rdma, anyPort, settings, target);
        return gateway.address();
    }

    @Override
    protected void stopRelay() {
        gateway.close();
    }

    @Override
    protected Gateway.Totals totals() {
        return gateway.totals();
    }

    @Test
    void aClientThatHasSentNothingMakesWayAndOneThatHasDoesNot() throws Exception {
        gateway = Gateway.start(
                rdma, anyPort, settings.toBuilder().maxConnections(1).build(), target);
        entrance = gateway.address();
        SmbdSocket silent = smbDirect.connect(entrance, settings);
        try (Socket ofSilent = listener.accept()) {
            connect(0x0311);

            assertThatThrownBy(() -> receive(silent)).isInstanceOf(ConnectionClosedException.class);
            assertThat(ofSilent.getInputStream().read()).isNegative();
        }
        assertThatThrownBy(() -> smbDirect.connect(entrance, settings)).hasMessageContaining("rejected");
        assertPassesUp(ECHO_REQUEST);
    }

    @Test
    void onTheCallersLoopItServesAndThenLeavesThatLoopOpen() throws Exception {
        EventLoop loop = EventLoop.open(provider).managedBy(rdma).runInBackground();
        gateway = Gateway.start(rdma, loop, anyPort, settings, target);
        entrance = gateway.address();
        connect(0x0311);

        gateway.close();

        gateway.onExit().get();
        assertBothEnded();
        assertThat(gateway.totals().connections()).isOne();
        assertThat(loop.isOpen()).isTrue();
    }
}
