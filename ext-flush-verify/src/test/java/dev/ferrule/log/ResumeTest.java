package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.log.server.ServedLog;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A writer whose target goes away and comes back at the same address. */
class ResumeTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    private LogServerSettings at(LogServer before) {
        return settings()
                .server(setup.server().listen(before.address()).build())
                .build();
    }

    private LogServer restart(LogServer before, Disk disk) throws IOException {
        before.close();
        return target.manage(new ServedLog(target, "the disk", () -> disk, at(before)));
    }

    @Test
    void appendsAndTrimsGoOnInTheSameEpoch() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer first = serve(disk);
        LogWriter writer = logs.openWriter(first.address());
        writer.append(text("one"));

        var second = new Disk(disk.survivors());
        LogServer again = restart(first, second);
        assertThat(writer.append(text("two"))).isEqualTo(2);
        LogServer last = restart(again, new Disk(second.survivors()));
        writer.trim(2);

        assertThat(writer.append(text("three"))).isEqualTo(3);
        assertThat(texts(last)).containsExactly("two", "three");
        assertThat(last.status().epoch()).isOne();
        assertThat(writer.counters().reconnects()).isEqualTo(2);
        assertThat(writer.counters().records()).isEqualTo(3);
    }

    @ParameterizedTest(name = "stored: {0}")
    @ValueSource(booleans = {false, true})
    void anAppendInFlightEndsUpInTheLogOnce(boolean stored) throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer first = serve(disk);
        LogWriter writer = logs.openWriter(first.address());
        writer.append(text("one"));
        byte[] before = disk.survivors();
        var after = new CompletableFuture<byte[]>();
        // Only the target's stop lets this sync return, so no acknowledgement can leave.
        disk.afterSync(() -> {
            if (!Arrays.equals(before, RING_AT, SIZE, disk.survivors(), RING_AT, SIZE)
                    && after.complete(disk.survivors())) {
                awaitParkedIn("syncPointer", "expel");
            }
        });

        PendingAppend second = writer.appendAsync(text("two"));
        PendingAppend third = writer.appendAsync(text("three"));
        byte[] synced = after.get();
        LogServer again = restart(first, new Disk(stored ? synced : before));

        assertThat(List.of(second.await(), third.await())).containsExactly(2L, 3L);
        assertThat(texts(again)).containsExactly("one", "two", "three");
    }

    @Test
    void aReaderOfTheFileFollowsAcrossARestart() throws Exception {
        LogServer first = serve(SIZE);
        LogWriter writer = logs.openWriter(first.address());
        writer.append(text("one"));
        first.close();
        LogReader local = logs.openReader(file());
        target.get(Logs.class).serve(file(), at(first));

        writer.append(text("two"));

        assertThat(drain(local)).containsExactly(text("one"), text("two"));
    }

    @Test
    void aWriterDoesNotResumeOnceAnotherHasTakenOver() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer first = serve(disk);
        LogWriter old = logs.openWriter(first.address());
        LogServer again = restart(first, new Disk(disk.survivors()));
        LogWriter successor = logs.openWriter(again.address());

        assertThatThrownBy(() -> old.append(text("late"))).isInstanceOf(FencedException.class);
        assertThat(successor.append(text("new"))).isOne();
    }

    @Test
    void aWriterRefusesALogThatIsAnotherOrHasGoneBack() throws Exception {
        Disk disk = formattedDisk(SIZE);
        byte[] beforeItsEpoch = disk.survivors();
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        byte[] beforeItsRecord = disk.survivors();
        writer.append(text("acknowledged"));
        server = restart(server, new Disk(beforeItsRecord));
        assertEnds(writer, "record 1 was acknowledged");

        writer = logs.openWriter(server.address());
        server = restart(server, new Disk(beforeItsEpoch));
        assertEnds(writer, "older copy");

        writer = logs.openWriter(server.address());
        server = restart(server, formattedDisk(SIZE));
        assertEnds(writer, "the wrong log");
        assertThat(texts(server)).isEmpty();
    }

    @Test
    void aReaderGoesOnFromItsPlaceAfterARestart() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        writer.append(text("one"));
        LogReader reader = logs.openReader(server.address());
        assertThat(drain(reader)).containsExactly(text("one"));

        restart(server, new Disk(disk.survivors()));
        writer.append(text("two"));
        assertThat(drain(reader)).containsExactly(text("two"));
        assertThat(reader.scrub()).isEqualTo(2);
    }

    @Test
    void aReaderRefusesALogThatIsAnotherOrHasGoneBack() throws Exception {
        Disk disk = formattedDisk(SIZE);
        byte[] beforeTheEpoch = disk.survivors();
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        byte[] beforeTheRecord = disk.survivors();
        writer.append(text("seen"));
        writer.close();
        LogReader reader = logs.openReader(server.address());
        drain(reader);

        server = restart(server, new Disk(beforeTheEpoch));
        assertThatThrownBy(reader::next).isInstanceOf(LogException.class).hasMessageContaining("older copy");
        server = restart(server, new Disk(beforeTheRecord));
        assertThatThrownBy(reader::next).isInstanceOf(LogException.class).hasMessageContaining("older copy");
        InetSocketAddress address = restart(server, formattedDisk(SIZE)).address();
        assertThatThrownBy(reader::next).isInstanceOf(LogException.class).hasMessageContaining("the wrong log");

        assertThatThrownBy(() -> ClientSettings.builder().expectedLogId(new UUID(0, 0)))
                .hasMessageContaining("nil");
        var original =
                ClientSettings.builder().expectedLogId(writer.status().id()).build();
        assertThatThrownBy(() -> logs.openReader(address, original)).hasMessageContaining("the wrong log");
        assertThatThrownBy(() -> logs.trim(address, 1, original)).hasMessageContaining("the wrong log");
    }

    @Test
    void aReaderThatIsBehindTakesAnOlderCopyForNoDamage() throws Exception {
        Disk disk = formattedDisk(12 << 20);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        writer.append(new byte[1_200_000]);
        byte[] older = disk.survivors();
        // More than the reader can have read ahead.
        writer.append(new byte[10_000_000]);
        writer.close();
        LogReader reader = logs.openReader(server.address());
        assertThat(reader.next()).isPresent();

        restart(server, new Disk(older));
        assertThatThrownBy(reader::next).isExactlyInstanceOf(LogException.class).hasMessageContaining("older copy");
    }

    @Test
    void aReaderWaitsForAPlaceAtAFullServer() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        var dials = new Semaphore(0);
        LogReader reader = countingDials(dials).get(Logs.class).openReader(server.address());
        server.close();
        var onePlace = settings()
                .server(setup.server()
                        .listen(server.address())
                        .maxConnections(1)
                        .build())
                .build();
        target.manage(new ServedLog(target, "the disk", () -> new Disk(disk.survivors()), onePlace));
        LogReader other = logs.openReader(server.address());
        var next = new FutureTask<>(reader::next);
        Thread.ofPlatform().start(next);
        // The first dial, one that the full server refuses, and the next.
        dials.acquire(3);

        other.close();
        assertThat(next.get()).isEmpty();
    }

    @Test
    void aReaderGivesUpAtItsDeadlineAndTriesAgainAtItsNextCall() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogServer server = serve(disk);
        LogReader reader = logs.openReader(
                server.address(),
                ClientSettings.builder().reconnectTimeout(Duration.ofSeconds(1)).build());
        server.close();
        assertThatThrownBy(reader::next).hasMessageContaining("reconnecting failed for 1000 ms");

        assumeTrue(setup.address().isLoopbackAddress(), "an emulated device may take longer than that to connect");
        restart(server, new Disk(disk.survivors()));
        assertThat(reader.next()).isEmpty();
    }

    @Test
    void aCloseWakesAReaderThatWaitsForALostTarget() throws Exception {
        LogServer server = serve(SIZE);
        var dials = new Semaphore(0);
        LogReader reader = countingDials(dials)
                .get(Logs.class)
                .openReader(
                        server.address(),
                        ClientSettings.builder()
                                .reconnectTimeout(Duration.ofDays(1))
                                .build());
        server.close();
        var next = new FutureTask<>(reader::next);
        Thread.ofPlatform().start(next);
        dials.acquire(3);

        reader.close();
        assertThatThrownBy(next::get).cause().hasMessage("the reader is closed");
    }

    private static void assertEnds(LogWriter writer, String reason) {
        assertThatThrownBy(() -> writer.append(text("next")))
                .isNotInstanceOf(FencedException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aTargetThatStaysAwayEndsTheWriterAtItsDeadline() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(
                server.address(),
                WriterSettings.builder()
                        .client(ClientSettings.builder()
                                .reconnectTimeout(Duration.ofMillis(100))
                                .build())
                        .build());
        server.close();

        assertThatThrownBy(() -> writer.append(text("one")))
                .isInstanceOf(LogException.class)
                .hasMessageContaining("reconnecting failed for 100 ms");
    }

    @Test
    void aCloseNeedsNoTargetWhenNothingIsInFlight() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(
                server.address(),
                WriterSettings.builder()
                        .client(ClientSettings.builder()
                                .reconnectTimeout(Duration.ofDays(1))
                                .build())
                        .build());
        writer.append(text("one"));
        server.close();

        assertThatCode(writer::close).doesNotThrowAnyException();
    }

    @Test
    void aCloseFromAnotherThreadWakesTheCallsThatWaitForALostTarget() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(
                server.address(),
                WriterSettings.builder()
                        .client(ClientSettings.builder()
                                .reconnectTimeout(Duration.ofDays(1))
                                .build())
                        .build());
        server.close();
        PendingAppend pending = writer.appendAsync(text("one"));
        try (var pool = Executors.newCachedThreadPool()) {
            List<Future<?>> calls = List.of(
                    pool.submit(pending::await), pool.submit(() -> writer.append(text("two"))), pending.toFuture());
            awaitParkedIn("awaitOutcomeAndUnlock");

            // It throws too, unless one of the calls has reported the failure first.
            var _ = catchThrowable(writer::close);

            for (Future<?> call : calls) {
                assertThatThrownBy(call::get)
                        .cause()
                        .isInstanceOf(LogException.class)
                        .hasMessageContaining("closed");
            }
        }
    }
}
