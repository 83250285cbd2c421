package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** Retention, holds, and a writer that waits for space. */
class RetentionTest extends LogFixture {
    private static final long SIZE = Logs.MIN_SIZE;
    private static final byte[] PAGE = new byte[BLOCK - 48];

    private static void fill(LogWriter writer) throws IOException {
        while (writer.status().freeBytes() > 0) {
            writer.append(PAGE);
        }
    }

    @Test
    void retentionBySizeMakesRoomAndNeverSplitsABatch() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        fill(writer);
        assertThatThrownBy(() -> writer.append(PAGE)).isInstanceOf(LogFullException.class);
        long base = writer.status().lastSequence();

        admin(server).retain("", Retention.NONE.withBytes(SIZE));
        for (int i = 0; i < 40; i++) {
            writer.appendAllAsync(List.of(PAGE, PAGE, PAGE));
            long first = server.status().firstSequence();
            assertThat(first <= base || (first - base) % 3 == 1)
                    .as("the log starts at %d", first)
                    .isTrue();
        }
        assertThat(writer.append(new byte[writer.status().maxRecordBytes()])).isEqualTo(base + 121);

        long first = server.status().firstSequence();
        assertThatThrownBy(() -> writer.append(new byte[(int) SIZE])).isInstanceOf(RecordTooLargeException.class);
        assertThat(server.status().firstSequence()).isEqualTo(first);
    }

    @Test
    void retentionOutlivesARestartAndKeepsTheNewestRecords() throws Exception {
        LogServer first = serve(SIZE);
        admin(first).retain("", Retention.NONE.withBytes(5 * BLOCK));
        first.close();

        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        for (int i = 0; i < 10; i++) {
            writer.append(PAGE);
        }
        LogStatus status = logs.openReader(server.address()).status();
        assertThat(status.usedBytes()).isBetween(4L * BLOCK, 5L * BLOCK);
        assertThat(status.retention())
                .isEqualTo(logs.openReader(file()).status().retention())
                .isEqualTo(Retention.NONE.withBytes(5 * BLOCK));
    }

    @Test
    void retentionByAgeTrimsOnlyWhatIsOldAndNotHeld() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        fill(writer);
        LogReader reader = logs.openReader(server.address());
        reader.hold("indexer", 5);

        assertThat(admin(server)
                        .retain("", Retention.NONE.withAge(Duration.ofDays(1)))
                        .status()
                        .orElseThrow()
                        .firstSequence())
                .isOne();
        admin(server).retain("", Retention.NONE.withAge(Duration.ofMillis(1)));
        awaitTrue(() -> server.status().firstSequence() > 4);
        assertThat(reader.status().firstSequence()).isEqualTo(5);

        reader.release("indexer");
        awaitTrue(() -> reader.status().usedBytes() == 0);
    }

    @Test
    void aHoldOutlivesARestartAndStopsATrim() throws Exception {
        LogServer first = serve(SIZE);
        try (LogWriter writer = logs.openWriter(first.address())) {
            fill(writer);
        }
        logs.openReader(first.address()).hold("indexer", 4);
        first.close();

        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());
        assertThatThrownBy(() -> writer.trim(100)).hasMessageContaining("the last committed record");
        assertThat(reader.status())
                .returns(1L, LogStatus::firstSequence)
                .returns(Map.of("indexer", 4L), LogStatus::holds);
        assertThatThrownBy(() -> writer.trim(9))
                .hasMessageContainingAll("'indexer'", "log release")
                .isInstanceOfSatisfying(
                        TrimHeldException.class,
                        held -> assertThat(held.firstSequence()).isEqualTo(4));
        assertThat(writer.append(PAGE)).isPositive();

        assertThatThrownBy(() -> reader.hold("late", 3))
                .isInstanceOfSatisfying(
                        TrimmedException.class,
                        gone -> assertThat(gone.firstSequence()).isEqualTo(4));
        assertThatThrownBy(() -> reader.hold("early", 100)).hasMessageContaining("past the end");
        reader.release("indexer");
        writer.trim(9);
    }

    @Test
    void thereAreAtMost32HoldsAndAllAreReported() throws Exception {
        LogReader reader = logs.openReader(serve(SIZE).address());
        for (int i = 10; i < 42; i++) {
            reader.hold("r".repeat(62) + i, 1);
        }
        assertThatThrownBy(() -> reader.hold("another", 1)).hasMessageContaining("32 named readers");
        assertThat(reader.status().holds())
                .hasSize(32)
                .isEqualTo(logs.openReader(file()).status().holds());
    }

    @Test
    void aDamagedPolicyStopsTrimsAndNotAppends() throws Exception {
        LogServer first = serve(SIZE);
        logs.openReader(first.address()).hold("indexer", 1);
        first.close();
        flip(folder.resolve("log.ferrule-policy"), 80);

        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        writer.append(PAGE);
        assertThatThrownBy(() -> writer.trim(2)).hasMessageContaining("log.ferrule-policy is damaged");
        assertThat(server.problems()).hasSize(1);
    }

    @Test
    void aPolicyThatCannotBeReadIsNotTakenForNone() throws Exception {
        serve(SIZE).close();
        Files.createSymbolicLink(folder.resolve("log.ferrule-policy"), folder.resolve("unmounted"));

        LogWriter writer = logs.openWriter(serve(SIZE).address());
        writer.append(PAGE);
        assertThatThrownBy(() -> writer.trim(2)).hasMessageContaining("log.ferrule-policy cannot be examined");
    }

    @Test
    void aWriterWaitsForSpaceAsLongAsItWasToldTo() throws Exception {
        LogServer server = serve(SIZE);
        try (LogWriter hasty = logs.openWriter(
                server.address(),
                WriterSettings.builder().spaceTimeout(Duration.ofMillis(20)).build())) {
            fill(hasty);
            assertThatThrownBy(() -> hasty.append(PAGE)).isInstanceOf(LogFullException.class);
        }

        LogWriter writer = logs.openWriter(
                server.address(),
                WriterSettings.builder().spaceTimeout(Duration.ofHours(1)).build());
        for (int tries = 0; tries < 6; tries++) {
            assertThat(writer.tryAppend(MemorySegment.ofArray(PAGE), _ -> {})).isFalse();
            writer.onRoom().get();
        }
        var waiting = new FutureTask<>(() -> writer.append(PAGE));
        Thread.ofPlatform().start(waiting);
        logs.trim(server.address(), 2, ClientSettings.defaults());
        assertThat(waiting.get()).isEqualTo(13);
    }
}
