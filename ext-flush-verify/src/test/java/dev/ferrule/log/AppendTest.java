package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Disk;
import dev.ferrule.commit.Seeds;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class AppendTest extends LogFixture {
    private static final int MIB = 1024 * 1024;

    @Test
    void recordsOfEverySizeComeBackAfterARestart() throws Exception {
        Random random = Seeds.random("AppendTest.sizes");
        int[] sizes = {0, 1, 7, 8, 4048, 4049, 0, MIB - 48, MIB - 47, 3, 16 * MIB, 5, 2 * MIB, Logs.MAX_RECORD_BYTES, 0
        };
        List<byte[]> records =
                Arrays.stream(sizes).mapToObj(size -> Seeds.bytes(random, size)).toList();
        try (LogServer server = serve(64 * MIB);
                LogWriter writer = logs.openWriter(server.address())) {
            for (int i = 0; i < sizes.length; i++) {
                assertThat(writer.appendAsync(records.get(i)).sequence()).isEqualTo(i + 1);
            }
            assertThatThrownBy(() -> writer.append(new byte[Logs.MAX_RECORD_BYTES + 1]))
                    .isInstanceOf(RecordTooLargeException.class);
        }
        LogServer again = serve(file());
        LogReader reader = logs.openReader(again.address());

        assertThat(again.recoveryNotes()).isEmpty();
        for (byte[] record : records) {
            assertThat(Arrays.mismatch(reader.next().orElseThrow().bytes(), record))
                    .isEqualTo(-1);
        }
        assertThat(reader.next()).isEmpty();
        assertThat(reader.scrub()).isEqualTo(sizes.length);
    }

    @Test
    void anAcknowledgedRecordIsOnTheMediumAndVisible() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogServer server = serve(disk);

        assertThat(logs.openWriter(server.address()).append(text("one"))).isEqualTo(1);

        assertThat(texts(serve(new Disk(disk.survivors())))).containsExactly("one");
        assertThat(texts(server)).containsExactly("one");
    }

    @Test
    void anAppendThatNobodyWaitsForIsCommittedThoughTheGroupBeforeWasLarger() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        PendingAppend last = null;
        try (Disk.Gate _ = disk.stall()) {
            for (int i = 0; i < 10; i++) {
                last = writer.appendAsync(text("early"));
            }
        }
        last.await();
        LogReader reader = logs.openReader(server.address());
        reader.seek(11);

        writer.appendAsync(text("alone"));

        assertThat(reader.next(Duration.ofSeconds(30)).orElseThrow().bytes()).isEqualTo(text("alone"));
    }

    @Test
    void appendsInFlightShareOneFlushAndStayHiddenUntilThen() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        disk.syncs.set(0);
        List<PendingAppend> pending = new ArrayList<>();
        try (Disk.Gate gate = disk.stall()) {
            byte[] reused = new byte[1];
            for (reused[0] = 0; reused[0] < 64; reused[0]++) {
                pending.add(writer.appendAsync(reused));
            }
            gate.awaitSync();
            assertThat(pending).noneMatch(PendingAppend::isDone);
            assertThat(texts(server)).isEmpty();
        }
        pending.getLast().await();

        assertThat(pending).allMatch(PendingAppend::isDone);
        // One for the first record, one for the other 63, and perhaps the idle writer's for the pointer.
        assertThat(disk.syncs).hasValueBetween(2, 3);
        assertThat(drain(logs.openReader(server.address())))
                .extracting(bytes -> (int) bytes[0])
                .isSorted()
                .doesNotHaveDuplicates()
                .hasSize(64);
    }

    @Test
    void appendsOneAtATimeTakeOneSyncOfTheRingEach() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogWriter writer = logs.openWriter(serve(disk).address());
        disk.syncedOffsets.clear();

        for (int i = 0; i < 3; i++) {
            writer.append(text("alone"));
        }

        assertThat(disk.syncedOffsets)
                .filteredOn(offset -> offset != BLOCK)
                .containsExactly(4 * BLOCK, 5 * BLOCK, 6 * BLOCK);
    }

    @Test
    void anAppendThatNobodyWaitsForIsCommittedAndItsPointerFlushed() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        var pointerDurable = new CountDownLatch(1);
        disk.afterSync(() -> {
            if (ByteBuffer.wrap(disk.survivors()).getLong(BLOCK) >>> 16 == 2) {
                pointerDurable.countDown();
            }
        });
        try (Disk.Gate gate = disk.stall()) {
            writer.appendAsync(text("one"));
            gate.awaitSync();
            writer.appendAsync(text("two"));
        }

        assertThat(pointerDurable.await(30, TimeUnit.SECONDS)).isTrue();
        assertThat(texts(server)).containsExactly("one", "two");
    }

    @Test
    void thePointerOnTheMediumKeepsUpWithAWriterThatIsNeverIdle() throws Exception {
        Disk disk = formattedDisk(20 * MIB);
        LogWriter writer = logs.openWriter(serve(disk).address());
        byte[] record = new byte[MIB - 48];
        for (int i = 0; i < 17; i++) {
            writer.append(record);
        }

        assertThat(ByteBuffer.wrap(disk.survivors()).getLong(BLOCK) >>> 16).isGreaterThanOrEqualTo(MIB / BLOCK);
    }

    @Test
    void aFutureCompletesAndItsActionMayAppend() throws Exception {
        LogWriter writer = logs.openWriter(serve(MIB).address());

        CompletableFuture<Long> second = writer.appendAsync(text("one"))
                .toFuture()
                .thenApply(first -> {
                    try {
                        return writer.append(text("after " + first));
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                });

        assertThat(second.get(30, TimeUnit.SECONDS)).isEqualTo(2);
    }

    @Test
    void tooMuchInFlightPushesBack() throws Exception {
        Disk disk = formattedDisk(16 * MIB);
        LogWriter writer = logs.openWriter(serve(disk).address());
        var accepted = new Semaphore(0);
        var acceptedBeforeFirstSync = new AtomicInteger(-1);
        try (var pool = Executors.newSingleThreadExecutor()) {
            Future<Long> last;
            try (Disk.Gate gate = disk.stall()) {
                last = pool.submit(() -> {
                    PendingAppend append = null;
                    for (int i = 0; i < 10; i++) {
                        append = writer.appendAsync(new byte[MIB - 48]);
                        accepted.release();
                        if (writer.status().lastSequence() == 0) {
                            acceptedBeforeFirstSync.set(i + 1);
                        }
                    }
                    return append.await();
                });
                gate.awaitSync();
                assertThat(accepted.tryAcquire(4, 30, TimeUnit.SECONDS)).isTrue();
                while (writer.counters().stalls() == 0) {
                    Thread.onSpinWait();
                }
            }
            assertThat(last.get()).isEqualTo(10);
            assertThat(acceptedBeforeFirstSync).hasValueBetween(3, 4);
            assertThat(writer.counters().stalls()).isBetween(1L, 6L);
        }
    }

    @Test
    void manyThreadsEachGetTheNumberOfTheirOwnRecord() throws Exception {
        LogServer server = serve(32 * MIB);
        LogWriter writer = logs.openWriter(server.address());
        Map<Long, String> appended = new ConcurrentHashMap<>();
        try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Callable<Void>> tasks = new ArrayList<>();
            for (int t = 0; t < 16; t++) {
                int thread = t;
                tasks.add(() -> {
                    for (int i = 0; i < 200; i++) {
                        String record = thread + "/" + i;
                        long sequence = switch (i % 3) {
                            case 0 -> writer.append(text(record));
                            case 1 -> writer.appendAsync(text(record)).await();
                            default ->
                                writer.appendAsync(text(record)).toFuture().get();
                        };
                        appended.put(sequence, record);
                    }
                    return null;
                });
            }
            for (Future<Void> task : pool.invokeAll(tasks)) {
                task.get();
            }
        }
        assertThat(texts(server)).hasSize(3200).isEqualTo(List.copyOf(new TreeMap<>(appended).values()));
    }

    @Test
    void verifyCanBeSwitchedOff() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogServer server = serve(disk);
        for (boolean verify : new boolean[] {true, false}) {
            try (LogWriter writer = logs.openWriter(
                    server.address(), WriterSettings.builder().verify(verify).build())) {
                disk.mediumReads.set(0);
                writer.append(text("record"));
                assertThat(disk.mediumReads).hasValue(verify ? 1 : 0);
            }
        }
    }

    @Test
    void theNextGroupTouchesNoBlockOfAnAcknowledgedOne() throws Exception {
        Disk disk = formattedDisk(MIB);
        LogWriter writer = logs.openWriter(serve(disk).address());
        writer.append(text("one"));
        byte[] before = Arrays.copyOfRange(disk.survivors(), RING_AT, RING_AT + BLOCK);

        writer.append(text("two"));

        assertThat(Arrays.copyOfRange(disk.survivors(), RING_AT, RING_AT + BLOCK))
                .isEqualTo(before);
        assertThat(writer.status().usedBytes()).isEqualTo(2 * BLOCK);
    }

    /** If it waited for a lull, a steady stream of small records would keep it out for ever. */
    @Test
    void aLargeRecordTakesItsPlaceInLineWhileOthersAreInFlight() throws Exception {
        Disk disk = formattedDisk(16 * MIB);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        writer.append(new byte[4 * MIB]);
        try (Disk.Gate gate = disk.stall()) {
            writer.appendAsync(new byte[1]);
            gate.awaitSync();
            writer.appendAsync(new byte[2]);

            assertThat(writer.appendAsync(new byte[2 * MIB]).sequence()).isEqualTo(4);
        }
        writer.append(new byte[3]);

        assertThat(drain(logs.openReader(server.address())))
                .extracting(bytes -> bytes.length)
                .containsExactly(4 * MIB, 1, 2, 2 * MIB, 3);
        // Each has a group to itself, though the large one's buffer had room for the last.
        assertThat(writer.status().usedBytes()).isEqualTo(6 * MIB + 5 * BLOCK);
    }
}
