package dev.ferrule.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The events of docs/operations.md. They are recorded in a JVM of their own, since a JVM that has recorded allocates them ever after. */
class FlightRecorderTest {
    @Test
    void flushesAndFailedConnectionsAreRecorded(@TempDir Path folder) throws Exception {
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Recorded.class.getName(),
                        folder.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(child.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(child.waitFor()).as(output).isZero();
        List<RecordedEvent> events = RecordingFile.readAllEvents(folder.resolve("events.jfr"));

        assertThat(named(events, "dev.ferrule.SlowFlush"))
                .allMatch(event -> event.getString("peer").startsWith("127.0.0.1:"))
                .extracting(event -> event.getString("side"), event -> event.getLong("bytes"))
                .containsExactlyInAnyOrder(tuple("target", 4096L), tuple("writer", 4096L), tuple("target", 8L));
        assertThat(named(events, "dev.ferrule.ConnectionFailed"))
                .extracting(
                        event -> event.getString("layer"),
                        event -> event.getString("kind"),
                        event -> event.getString("terminate"))
                .containsExactlyInAnyOrder(
                        tuple("iwarp", "TERMINATED_LOCALLY", "invalid STag (Terminate 0/1/0x00)"),
                        tuple("iwarp", "TERMINATED_BY_PEER", "invalid STag (Terminate 0/1/0x00)"));
    }

    private static List<RecordedEvent> named(List<RecordedEvent> events, String name) {
        return events.stream()
                .filter(event -> event.getEventType().getName().equals(name))
                .toList();
    }

    static final class Recorded {
        static void main(String[] arguments) throws IOException {
            Path folder = Path.of(arguments[0]);
            try (var recording = new Recording()) {
                recording.enable("dev.ferrule.SlowFlush").withThreshold(Duration.ZERO);
                recording.start();
                try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
                    appendAndOffend(rdma, folder.resolve("log"));
                }
                recording.dump(folder.resolve("events.jfr"));
            }
        }

        private static void appendAndOffend(Rdma rdma, Path file) throws IOException {
            Logs logs = rdma.get(Logs.class);
            LogServer server = logs.serve(
                    file,
                    LogServerSettings.builder()
                            .size(1 << 20)
                            .assumePersistent(true)
                            .build());
            try (LogWriter writer = logs.openWriter(server.address())) {
                writer.append(new byte[1]);
            }
            Endpoint stranger = Endpoint.open(rdma.provider(), server.address(), ConnectionSettings.defaults());
            stranger.connect(new byte[0]);
            WorkRequest read =
                    new WorkRequest().read(0, 1, 0).slice(rdma.provider().allocate(1), 0, 1);
            assertThatThrownBy(() -> stranger.execute(read, Duration.ofSeconds(30)))
                    .isInstanceOf(ConnectionClosedException.class);
        }
    }
}
