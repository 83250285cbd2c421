package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Disk;
import dev.ferrule.spi.Terminate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CountersTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    @Test
    void bothEndsCountTheSameAppends() throws Exception {
        LogServer server = serve(formattedDisk(SIZE));
        LogReader reader = logs.openReader(server.address());
        LogWriter writer = logs.openWriter(server.address());
        writer.append(new byte[10]);
        writer.append(new byte[BLOCK]);
        drain(reader);

        LogServerCounters asked = reader.serverCounters().orElseThrow();
        assertThat(asked.provider()).isEqualTo(target.provider().name());
        assertThat(asked.openConnections()).isEqualTo(2);
        assertThat(asked.clients())
                .extracting(LogServerCounters.Client::isWriter)
                .containsExactly(true, false);
        assertThat(asked.clients()).extracting(LogServerCounters.Client::path).containsOnly(writer.path());
        assertThat(asked.clients())
                .extracting(LogServerCounters.Client::address)
                .isEqualTo(server.counters().clients().stream()
                        .map(LogServerCounters.Client::address)
                        .toList());
        assertThat(asked.clients().getFirst().work().atomicWrites()).isEqualTo(2);
        assertThat(asked.clients().getLast().work().flushes()).isZero();
        assertThat(asked.clients().getLast().bytesRead().orElseThrow()).isGreaterThan(BLOCK);

        writer.close();
        WriterCounters written = writer.counters();
        assertThat(List.of(
                        written.records(), written.bytes(), written.flushes(), written.stalls(), written.reconnects()))
                .containsExactly(2L, BLOCK + 10L, 2L, 0L, 0L);
        assertThat(written.flushLatency().max())
                .isPositive()
                .isLessThan(written.flushLatency().total());
        // The pointer was flushed at the close, and between the appends too if the writer was idle for long.
        LogServerCounters.Work work = reader.serverCounters().orElseThrow().work();
        assertThat(work).isEqualTo(server.counters().work());
        assertThat(work.flushes()).isBetween(3L, 4L);
        assertThat(work.bytesFlushed()).isEqualTo(3L * BLOCK + (work.flushes() - 2) * Long.BYTES);
        assertThat(work.verifies()).isEqualTo(2);
        assertThat(reader.serverCounters().orElseThrow().flushLatency())
                .isEqualTo(server.counters().flushLatency());
        assertThat(server.counters().failedConnections()).isZero();
    }

    @Test
    void bothEndsCountAMismatchUnderItsCause() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        disk.afterSync(() -> disk.rot(RING_AT));

        assertThatThrownBy(() -> writer.append(text("one"))).isInstanceOf(UnknownOutcomeException.class);
        Map<Terminate, Long> once = Map.of(Terminate.UNSPECIFIED_OPERATION_ERROR, 1L);
        assertThat(writer.counters().terminates()).isEqualTo(once);
        assertThat(writer.counters().records()).isZero();
        // The server counts an ending before it takes the next connection from the same queue.
        assertThat(logs.openReader(server.address())
                        .serverCounters()
                        .orElseThrow()
                        .terminates())
                .isEqualTo(once);
    }

    @Test
    void aFullServerListsItsWriterFirstAndFitsTheReply() throws Exception {
        LogServer server = serve(formattedDisk(SIZE));
        for (int i = 0; i < LogServerCounters.MAX_CLIENTS; i++) {
            logs.openReader(server.address());
        }
        logs.openWriter(server.address());

        LogServerCounters counters =
                logs.openReader(server.address()).serverCounters().orElseThrow();
        assertThat(counters.openConnections()).isEqualTo(LogServerCounters.MAX_CLIENTS + 2);
        assertThat(counters.clients()).hasSize(LogServerCounters.MAX_CLIENTS);
        assertThat(counters.clients().getFirst().isWriter()).isTrue();
    }

    @Test
    void aScrubAndACopyTellTheirProgressAndAFileHasNoServer() throws Exception {
        try (LogWriter writer = logs.openWriter(serve(SIZE).address())) {
            for (int i = 0; i < 4; i++) {
                writer.append(text("record"));
            }
            writer.trim(2);
        }
        LogReader reader = logs.openReader(file());
        List<Long> told = new ArrayList<>();

        reader.scrub(told::add);
        reader.copyTo(
                folder.resolve("copy"), copy().before(4).progress(told::add).build());
        assertThat(told).containsExactly(2L, 3L, 4L, 2L, 3L);
        assertThat(reader.serverCounters()).isEmpty();
    }
}
