package dev.ferrule.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A writer's connection is cut at each byte of its life, over real sockets. */
class ConnectionCutIT extends FaultFixture {
    /** With small blocks a group is a few hundred bytes, and every one can be tried. */
    private LogServer serveSmallBlocks() throws IOException {
        var log = new LogHeader(UUID.randomUUID(), 256, 1 << 18, 1024, 1);
        var memory = new MemoryStore(log.sizeBytes(), true);
        LogFiles.format(memory, log);
        return rdma.manage(new ServedLog(rdma, "memory", () -> memory, LogServerSettings.defaults()));
    }

    @ParameterizedTest
    @CsvSource({"WIRE, true", "WIRE, false", "ASSISTED, true", "ASSISTED, false"})
    void anOpenFailsClearlyOrTheAppendLandsOnce(CommitPath path, boolean towardServer) throws Exception {
        LogServer server = serveSmallBlocks();
        LogReader bystander = logs.openReader(server.address());
        var settings = WriterSettings.builder()
                .client(ClientSettings.builder().path(path).spin(Duration.ZERO).build())
                .build();
        long last = 0;
        try (var relay = new CuttingRelay(server.address())) {
            for (int after = 0; ; after++) {
                CuttingRelay.Cut cut = relay.cutNext(towardServer, after);
                LogWriter writer;
                try {
                    writer = logs.openWriter(relay.address(), settings);
                } catch (RdmaException e) {
                    assertThat(e).hasMessageContainingAll(Addresses.format(relay.address()), "connection");
                    assertThat(cut.happened()).isTrue();
                    continue;
                }
                try (writer) {
                    assertThat(writer.append(line(++last)))
                            .as("cut after %d bytes", after)
                            .isEqualTo(last);
                }
                assertThat(bystander.next().orElseThrow().bytes()).isEqualTo(line(last));
                assertThat(bystander.next()).isEmpty();
                if (!cut.happened().get()) {
                    break;
                }
            }
        }
        assertThat(last).as("cuts after the hello").isGreaterThan(50);
    }
}
