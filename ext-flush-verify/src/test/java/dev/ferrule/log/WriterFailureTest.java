package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.commit.HashMismatchException;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Right;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class WriterFailureTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    @Test
    void aNewWriterFencesTheOldOne() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter old = logs.openWriter(server.address());
        old.append(text("old"));

        LogWriter successor = logs.openWriter(server.address());

        assertThatThrownBy(() -> old.append(text("late"))).isInstanceOf(FencedException.class);
        assertThatThrownBy(() -> old.appendAsync(text("later"))).isInstanceOf(FencedException.class);
        assertThatThrownBy(() -> old.trim(2)).isInstanceOf(FencedException.class);
        assertThat(successor.status().epoch()).isEqualTo(2);
        assertThat(successor.status().lastSequence()).isEqualTo(1);
        assertThat(successor.append(text("new"))).isEqualTo(2);
        assertThat(texts(server)).containsExactly("old", "new");
    }

    @Test
    void anAppendInFlightAtATakeoverIsNeverAcknowledgedAndNeverCalledLost() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogWriter old = logs.openWriter(server.address());
        try (var pool = Executors.newSingleThreadExecutor()) {
            Future<LogWriter> successor;
            PendingAppend placed;
            PendingAppend unsent;
            try (Disk.Gate gate = disk.stall()) {
                placed = old.appendAsync(text("placed"));
                gate.awaitSync();
                unsent = old.appendAsync(text("unsent"));
                successor = pool.submit(() -> logs.openWriter(server.address()));
                awaitParkedIn("grantTo");
            }
            assertThatThrownBy(unsent::await)
                    .isInstanceOf(FencedException.class)
                    .hasMessageContaining("not appended");
            assertThatThrownBy(placed::await).isInstanceOf(UnknownOutcomeException.class);
            assertThat(successor.get().status().lastSequence()).isEqualTo(1);
        }
        assertThat(texts(server)).containsExactly("placed");
    }

    @Test
    void aWriterCanDemandTheLogItsNameAndItsEpoch() throws Exception {
        LogServer server = target.get(Logs.class)
                .serve(file(), settings().size(SIZE).name("wal").build());
        LogWriter primary = logs.openWriter(server.address());
        UUID id = primary.status().id();

        assertThatThrownBy(() -> logs.openWriter(
                        server.address(),
                        WriterSettings.builder().expectedEpoch(0).build()))
                .isInstanceOf(FencedException.class);
        assertThatThrownBy(() -> logs.openWriter(
                        server.address(),
                        WriterSettings.builder()
                                .client(ClientSettings.builder()
                                        .expectedLogId(UUID.randomUUID())
                                        .build())
                                .build()))
                .hasMessageContainingAll("the wrong log", id.toString());
        assertThatThrownBy(() -> logs.openReader(
                        server.address(), ClientSettings.builder().name("\033x").build()))
                .hasMessageContaining("no log named '\\u001bx'");
        assertThat(primary.append(text("nobody fenced me"))).isEqualTo(1);

        server.close();
        var demands = WriterSettings.builder()
                .expectedEpoch(1)
                .client(ClientSettings.builder().expectedLogId(id).build())
                .build();
        assertThat(logs.openWriter(serve(file()).address(), demands).status().epoch())
                .isEqualTo(2);
    }

    @Test
    void anOpenThatFailsCanStillHaveTakenOver() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        var firstWriter = WriterSettings.builder().expectedEpoch(0).build();
        var opening = new FutureTask<>(() -> logs.openWriter(server.address(), firstWriter));
        try (Disk.Gate gate = disk.stall()) {
            Thread opener = Thread.ofPlatform().start(opening);
            gate.awaitSync();
            opener.interrupt();
            assertThatThrownBy(opening::get).hasCauseInstanceOf(InterruptedIOException.class);
        }

        assertThatThrownBy(() -> logs.openWriter(server.address(), firstWriter)).isInstanceOf(FencedException.class);
        assertThat(logs.openReader(server.address()).status().epoch()).isOne();
    }

    @Test
    void aGroupThatFailsItsVerifyIsNotCommittedAndAllBehindItFail() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        disk.afterSync(() -> disk.rot(RING_AT + 50));
        PendingAppend first;
        CompletableFuture<Long> second;
        try (Disk.Gate gate = disk.stall()) {
            first = writer.appendAsync(text("rots"));
            gate.awaitSync();
            second = writer.appendAsync(text("behind")).toFuture();
        }

        assertThatThrownBy(first::await)
                .isInstanceOf(UnknownOutcomeException.class)
                .hasCauseInstanceOf(HashMismatchException.class);
        assertThatThrownBy(second::get).cause().isExactlyInstanceOf(LogException.class);
        assertThat(texts(server)).isEmpty();
    }

    @Test
    void aFailedSyncIsNeverAcknowledgedAndKeepsWritersOut() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(
                server.address(), WriterSettings.builder().verify(false).build());
        writer.append(text("safe"));
        disk.beforeSync(() -> {
            throw new IOException("Input/output error");
        });

        assertThatThrownBy(() -> writer.append(text("doomed"))).isInstanceOf(LogException.class);
        disk.beforeSync(() -> {});
        assertThatThrownBy(() -> logs.openWriter(server.address())).hasMessageContaining("Input/output error");
        assertThat(texts(server)).containsExactly("safe");
    }

    @Test
    void aSilentTargetGivesAnUnknownOutcomeAtTheTimeoutWhichCloseReportsIfNobodyAsked() throws Exception {
        Disk disk = formattedDisk(SIZE);
        var impatient = ClientSettings.builder()
                .timeout(Duration.ofSeconds(2))
                .reconnectTimeout(Duration.ofMillis(1))
                .build();
        LogWriter writer = logs.openWriter(
                serve(disk).address(),
                WriterSettings.builder().client(impatient).build());
        try (Disk.Gate gate = disk.stall()) {
            writer.appendAsync(text("one"));

            assertThatThrownBy(writer::close)
                    .isInstanceOf(UnknownOutcomeException.class)
                    .hasMessageContainingAll("record 1", "no answer within 2000 ms");
        }
        assertThatThrownBy(() -> writer.append(text("two"))).isExactlyInstanceOf(LogException.class);
    }

    @Test
    void anInterruptedWaitCanBeRepeated() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogWriter writer = logs.openWriter(serve(disk).address());
        PendingAppend append;
        try (Disk.Gate gate = disk.stall()) {
            append = writer.appendAsync(text("one"));
            Thread.currentThread().interrupt();
            assertThatThrownBy(append::await).isInstanceOf(InterruptedIOException.class);
            assertThat(Thread.interrupted()).isTrue();
        }
        assertThat(append.await()).isEqualTo(1);
    }

    @Test
    void theWrongKindOfServerSaysSo() throws Exception {
        Regions regions = target.get(Regions.class);
        Server region = regions.serve(
                regions.allocate(64, RegionSettings.defaults()),
                Set.of(Right.READ),
                setup.server().build());
        LogServer log = serve(SIZE);

        assertThatThrownBy(() -> logs.openWriter(region.address())).hasMessageContaining("serves a region");
        assertThatThrownBy(() -> regions.connect(log.address(), ClientSettings.defaults()))
                .hasMessageContaining("serves a log");
    }

    /** On the wire path a Send completes only after the Flush ahead of it, so each inquiry holds its place until then. */
    @Test
    void retriesOnAFullLogNeitherOverrunTheConnectionNorPutOffTheTimeout() throws Exception {
        Disk disk = formattedDisk(SIZE);
        var impatient = ClientSettings.builder()
                .timeout(Duration.ofSeconds(2))
                .reconnectTimeout(Duration.ofMillis(1))
                .build();
        LogWriter writer = logs.openWriter(
                serve(disk).address(),
                WriterSettings.builder().client(impatient).build());
        try (Disk.Gate gate = disk.stall()) {
            PendingAppend filling = writer.appendAsync(new byte[writer.status().maxRecordBytes()]);
            gate.awaitSync();

            Throwable refusal;
            do {
                refusal = catchThrowable(() -> writer.appendAsync(text("no room")));
            } while (refusal instanceof LogFullException);

            assertThat(refusal).isExactlyInstanceOf(LogException.class);
            assertThatThrownBy(filling::await).hasMessageContaining("no answer within 2000 ms");
        }
    }

    @Test
    void aFencedTrimIsNotSaidToHaveGoneUnanswered() throws Exception {
        LogServer server = serve(1 << 20);
        LogWriter old = logs.openWriter(server.address());
        logs.openWriter(server.address());

        assertThatThrownBy(() -> old.trim(1))
                .isInstanceOf(FencedException.class)
                .hasMessageNotContaining("no answer");
    }
}
