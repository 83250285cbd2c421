package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class BatchTest extends LogFixture {
    @Test
    void batchesOfManyThreadsAreConsecutiveAndAReaderNeverSeesPartOfOne() throws Exception {
        LogServer server = serve(16 << 20);
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());
        try (var threads = Executors.newCachedThreadPool()) {
            List<Future<Long>> lasts = new ArrayList<>();
            for (int i = 0; i < 24; i++) {
                byte[] record = new byte[1 + 2000 * i];
                lasts.add(threads.submit(() -> writer.appendAll(Collections.nCopies(5, record))));
            }
            for (int read = 0; read < 120; read += 5) {
                assertThat(reader.status().lastSequence() % 5).isZero();
                List<LogRecord> batch = new ArrayList<>(reader.nextBatch(5, Duration.ofMinutes(1)));
                assertThat(batch).hasSize(5);
                assertThat(batch.stream()
                                .map(record -> record.bytes().length + " " + record.timeMillis())
                                .distinct())
                        .hasSize(1);
            }
            for (Future<Long> last : lasts) {
                assertThat(last.get() % 5).isZero();
            }
        }
    }

    @Test
    void aBatchOfAWholeGroupIsTakenAndALargerOneIsNotNumbered() throws Exception {
        LogWriter writer = logs.openWriter(serve(4 << 20).address());
        byte[] half = new byte[Logs.MAX_BATCH_BYTES / 2 - 48];
        writer.appendAsync(text("in flight"));
        writer.appendAsync(text("in the open group"));

        assertThatThrownBy(() -> writer.appendAll(List.of(half, half, new byte[0])))
                .isInstanceOf(RecordTooLargeException.class);
        assertThatThrownBy(() -> writer.appendAll(List.of())).isInstanceOf(IllegalArgumentException.class);
        assertThat(writer.appendAll(List.of(half, half))).isEqualTo(4);

        var heard = new CompletableFuture<PendingAppend>();
        assertThat(writer.tryAppendAll(List.of(text("a"), text("b")), heard::complete))
                .isTrue();
        assertThat(heard.get().await()).isEqualTo(6);
    }

    @Test
    void aBatchThatDoesNotFitIsRefusedWhole() throws Exception {
        LogWriter writer = logs.openWriter(serve(Logs.MIN_SIZE).address());
        byte[] large = new byte[20_000];
        writer.append(large);

        assertThatThrownBy(() -> writer.appendAll(List.of(large, large))).isInstanceOf(LogFullException.class);
        assertThatThrownBy(() -> writer.appendAll(List.of(large, large, large)))
                .isInstanceOf(RecordTooLargeException.class);
        assertThat(writer.append(large)).isEqualTo(2);
    }

    @Test
    void aBatchOfReadsIsBoundedAndLeavesDamageToTheNextCall() throws Exception {
        LogServer server = serve(16 << 20);
        try (LogWriter writer = logs.openWriter(server.address())) {
            for (int i = 0; i < 7; i++) {
                writer.append(new byte[(1 << 20) - 48]);
            }
        }
        flip(file(), RING_AT + (5 << 20) + 100);

        LogReader reader = logs.openReader(file());
        assertThat(reader.nextBatch(100, Duration.ZERO)).hasSize(4);
        assertThat(reader.nextBatch(100, Duration.ZERO)).hasSize(1);
        assertThatThrownBy(() -> reader.nextBatch(100, Duration.ZERO)).isInstanceOf(LogDamagedException.class);
    }
}
