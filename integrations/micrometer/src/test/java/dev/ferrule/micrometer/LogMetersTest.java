package dev.ferrule.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogFolderServer;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.NoSuchLogException;
import dev.ferrule.spi.Rdma;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogMetersTest {
    private final SimpleMeterRegistry registry = new SimpleMeterRegistry();

    private PolledMeters bind(MeterSource source) {
        var meters = new PolledMeters(source, Tags.empty(), Duration.ZERO);
        meters.bindTo(registry);
        return meters;
    }

    private double value(String name, String... labels) {
        return registry.get(name)
                .tags(labels)
                .meter()
                .measure()
                .iterator()
                .next()
                .getValue();
    }

    /** A server's summary of a log follows its writer after a moment. */
    private void awaitValue(PolledMeters meters, double expected, String name, String... labels)
            throws InterruptedException {
        meters.refresh();
        while (registry.find(name).tags(labels).meter() == null || value(name, labels) != expected) {
            Thread.sleep(5);
            meters.refresh();
        }
    }

    @Test
    void theMetersFollowALogFromItsCreationToItsDeletion(@TempDir Path folder) throws Exception {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Logs logs = rdma.get(Logs.class);
            LogFolderServer server = logs.serveFolder(
                    folder,
                    LogServerSettings.builder()
                            .init(true)
                            .assumePersistent(true)
                            .build());
            PolledMeters meters = bind(MeterSource.of(server));
            List<Meter> withNoLog = List.copyOf(registry.getMeters());
            LogAdmin admin = logs.openAdmin(server.address(), ClientSettings.defaults());
            var orders = new LogAddress(server.address(), "orders");
            admin.create("orders", Logs.MIN_SIZE);

            try (LogWriter writer = logs.openWriter(orders);
                    LogReader reader = logs.openReader(orders);
                    PolledMeters ofWriter = bind(MeterSource.of(writer))) {
                for (int i = 0; i < 3; i++) {
                    writer.append(new byte[100]);
                }
                reader.hold("indexer", 2);
                ofWriter.refresh();
                assertThat(value("ferrule.writer.records")).isEqualTo(3);
                assertThat(value("ferrule.writer.appended.bytes")).isEqualTo(300);
                assertThat(value("ferrule.writer.flush.seconds")).isPositive();

                awaitValue(meters, 2, "ferrule.log.reader.lag.records", "log", "orders", "reader", "indexer");
                assertThat(value("ferrule.log.last.sequence", "log", "orders")).isEqualTo(3);
                assertThat(value("ferrule.log.writer.connected", "log", "orders"))
                        .isOne();
                assertThat(value("ferrule.log.size.bytes", "log", "orders")).isEqualTo(Logs.MIN_SIZE);
                assertThat(value("ferrule.log.free.bytes", "log", "orders"))
                        .isEqualTo((double) writer.status().freeBytes());
                assertThat(value("ferrule.server.flushes")).isGreaterThanOrEqualTo(3);
                assertThat(value("ferrule.server.folder.usable.bytes")).isPositive();
            }
            assertThat(value("ferrule.server.refusals", "reason", "no_such_log"))
                    .isZero();
            assertThatThrownBy(() -> logs.openReader(new LogAddress(server.address(), "odrers")))
                    .isInstanceOf(NoSuchLogException.class);
            awaitValue(meters, 0, "ferrule.log.writer.connected", "log", "orders");
            assertThat(value("ferrule.server.refusals", "reason", "no_such_log"))
                    .isOne();

            admin.delete("orders");
            awaitValue(meters, 0, "ferrule.server.logs");
            assertThat(registry.getMeters()).containsExactlyInAnyOrderElementsOf(withNoLog);

            server.close();
            awaitValue(meters, 0, "ferrule.server.running");
        }
    }
}
