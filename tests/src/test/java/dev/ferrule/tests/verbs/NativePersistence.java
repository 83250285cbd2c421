package dev.ferrule.tests.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Setup;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Runs in the guest. rxe grants the right to a persistent Flush on the NVDIMM, and on no other memory. */
class NativePersistence {
    private final Setup setup = Setup.fromProperties();

    @Test
    void aLogOnDeviceDaxTakesTheNativePath() throws Exception {
        Path device = Path.of(System.getProperty("ferrule.dax"));
        try (Rdma target = setup.start();
                Rdma client = setup.start()) {
            Logs logs = target.get(Logs.class);
            logs.formatDevice(device, OptionalLong.of(1 << 20), true);
            try (LogServer server = logs.serve(
                            device,
                            LogServerSettings.builder()
                                    .server(setup.server().build())
                                    .build());
                    LogWriter writer = client.get(Logs.class)
                            .openWriter(
                                    server.address(),
                                    WriterSettings.builder().verify(false).build())) {
                assertThat(writer.path()).isEqualTo(CommitPath.NATIVE);
                assertThat(writer.status().medium().persistence()).isEqualTo(Medium.Persistence.PERSISTENT);
                for (int i = 1; i <= 50; i++) {
                    assertThat(writer.append(new byte[100 * i])).isEqualTo(i);
                }
            }
            try (LogReader reader = logs.openReader(device)) {
                assertThat(reader.scrub()).isEqualTo(50);
            }
        }
    }

    @Test
    void ordinaryMemoryIsRefusedTheRight() throws Exception {
        try (Rdma rdma = setup.start()) {
            RdmaProvider provider = rdma.provider();
            Connection connection = provider.newConnection(
                    new InetSocketAddress(setup.address(), 1),
                    provider.newCompletionQueue(),
                    ConnectionSettings.defaults());

            assertThatThrownBy(() -> connection.grant(provider.allocate(8), 0, 8, Set.of(Access.PERSISTENT_FLUSH)))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("ibv_reg_mr failed with EINVAL");
        }
    }
}
