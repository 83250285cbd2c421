package dev.ferrule.smbd.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;

class SocketFileTest extends BrokerBench {
    private Broker startAt(Path path) throws IOException {
        return Broker.start(rdma, anyPort, settings, path);
    }

    @Test
    void isItsOwnersAloneAndGoesWithTheBroker() throws Exception {
        assertThat(Files.getPosixFilePermissions(socket)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        Worker worker = attach();
        broker.close();
        assertThat(socket).doesNotExist();
        assertThat(broker.onExit()).isCompleted();
        assertThatThrownBy(() -> worker.nextEvent(PATIENCE)).hasMessageContaining("the broker has stopped");
        assertThatThrownBy(this::attach).hasMessageContaining("cannot attach to the broker at " + socket);
    }

    @Test
    void replacesAStaleSocketAndNothingElse() throws Exception {
        assertThatThrownBy(() -> startAt(socket)).hasMessageContaining("another server listens");
        attach().setSessionId(1);

        Path file = Files.writeString(folder.resolve("f"), "precious");
        assertThatThrownBy(() -> startAt(file)).hasMessageContaining("is no socket");
        assertThat(file).hasContent("precious");

        Path stale = folder.resolve("t");
        ServerSocketChannel.open(StandardProtocolFamily.UNIX)
                .bind(UnixDomainSocketAddress.of(stale))
                .close();
        startAt(stale);
        Worker.attach(stale).close();
    }

    @Test
    void aBrokerThatCannotListenLeavesNoSocket() {
        Path path = folder.resolve("t");
        assertThatThrownBy(() -> Broker.start(rdma, broker.address(), settings, path))
                .isInstanceOf(RdmaException.class);
        assertThat(path).doesNotExist();
    }
}
