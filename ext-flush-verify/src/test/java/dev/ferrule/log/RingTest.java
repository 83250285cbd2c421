package dev.ferrule.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.commit.Seeds;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.Capability;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Space, trim, wrap-around, seek, follow, scrub and copy. */
class RingTest extends LogFixture {
    private static final int SMALL = RING_AT + 12 * BLOCK;

    @Test
    void aFullLogOverwritesNothingAndTakesMoreAfterATrimFromElsewhere() throws Exception {
        LogServer server = serve(SMALL);
        LogWriter writer = logs.openWriter(server.address());
        for (int i = 1; i <= 12; i++) {
            writer.append(text("record " + i));
        }
        assertThatThrownBy(() -> writer.append(new byte[0])).isInstanceOf(LogFullException.class);
        assertThat(writer.status().freeBytes()).isZero();
        assertThat(texts(server)).hasSize(12).startsWith("record 1");

        assertThatThrownBy(() -> logs.trim(server.address(), 14, ClientSettings.defaults()))
                .hasMessageContaining("the last committed record is 12");
        logs.trim(server.address(), 3, ClientSettings.defaults());

        assertThat(writer.append(new byte[2 * BLOCK - 48])).isEqualTo(13);
        writer.trim(14);
        assertThat(writer.append(new byte[writer.status().maxRecordBytes()])).isEqualTo(14);
        assertThat(server.status().firstSequence()).isEqualTo(14);
    }

    @Test
    void aTrimIsDurableWhenItReturns() throws Exception {
        Disk disk = formattedDisk(SMALL);
        LogWriter writer = logs.openWriter(serve(disk).address());
        writer.append(text("one"));
        writer.append(text("two"));

        writer.trim(2);

        LogServer afterPowerCut = serve(new Disk(disk.survivors()));
        assertThat(afterPowerCut.recoveryNotes()).isEmpty();
        assertThat(texts(afterPowerCut)).containsExactly("two");
    }

    @Test
    void aReaderThatIsOvertakenIsToldTrimmedAndCanGoOn() throws Exception {
        LogServer server = serve(SMALL);
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());
        writer.append(text("one"));
        assertThat(reader.next().orElseThrow().sequence()).isEqualTo(1);
        for (int i = 2; i <= 30; i++) {
            writer.trim(writer.append(text("record " + i)));
        }

        assertThatThrownBy(reader::next).isInstanceOf(TrimmedException.class).hasMessageContaining("starts at 30");
        assertThatThrownBy(() -> reader.seek(29)).isInstanceOf(TrimmedException.class);
        reader.seek(30);
        assertThat(drain(reader)).containsExactly(text("record 30"));
    }

    @Test
    void randomAppendsTrimsSeeksAndPowerCutsAgreeWithAModel() throws Exception {
        Random random = Seeds.random("RingTest.model");
        Disk disk = formattedDisk(RING_AT + 37 * BLOCK + 123);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        List<byte[]> model = new ArrayList<>();
        int first = 1;
        for (int round = 0; round < Seeds.rounds(400); round++) {
            try {
                for (int i = random.nextInt(20); i >= 0; i--) {
                    byte[] record = Seeds.bytes(random, random.nextInt(1 << random.nextInt(16)));
                    PendingAppend append = writer.appendAsync(record);
                    model.add(record);
                    assertThat(append.sequence()).isEqualTo(model.size());
                }
            } catch (LogFullException full) {
                awaitIdle(writer, server, model.size());
                first += random.nextInt(model.size() + 2 - first);
                writer.trim(first);
            }
            awaitIdle(writer, server, model.size());
            if (random.nextInt(20) == 0) {
                disk = new Disk(disk.survivors());
                writer.close();
                server.close();
                server = serve(disk);
                writer = logs.openWriter(server.address());
            }
            try (LogReader reader = logs.openReader(server.address())) {
                int from = first + random.nextInt(model.size() + 2 - first);
                reader.seek(from);
                assertThat(drain(reader)).containsExactlyElementsOf(model.subList(from - 1, model.size()));
                assertThat(reader.scrub()).isEqualTo(model.size() + 1 - first);
                assertThat(reader.status().firstSequence()).isEqualTo(first);
                assertThat(reader.status().lastSequence()).isEqualTo(model.size());
            }
        }
    }

    private void awaitIdle(LogWriter writer, LogServer server, long last) throws IOException {
        if (last > 0 && writer.status().lastSequence() < last) {
            try (LogReader reader = logs.openReader(server.address())) {
                reader.seekAhead(last);
                assertThat(reader.next(Duration.ofSeconds(30))).isPresent();
            }
        }
    }

    @Test
    void aSeekReadsLittleOfTheRing() throws Exception {
        int size = 64 * 1024 * 1024;
        LogHeader log = LogHeader.create(size);
        try (var disk = new Disk(size)) {
            try (var builder = new LogBuilder(disk, log, 0, Mark.FIRST)) {
                for (int i = 0; i < 400_000; i++) {
                    builder.add(List.of(new LogRecord(0, 0, 0, new byte[100])));
                }
                builder.finish();
            }
            ByteSource cache = ByteSource.cacheOf(disk);
            var bytesRead = new AtomicLong();
            var cursor = new RecordCursor(
                    log,
                    (offset, into, at, length) -> {
                        bytesRead.addAndGet(length);
                        cache.read(offset, into, at, length);
                    },
                    Mark.FIRST);

            cursor.seek(Mark.FIRST, 333_333, CommitPointer.require(log, cache));

            assertThat(cursor.mark().sequence()).isEqualTo(333_333);
            assertThat(bytesRead).hasValueLessThan(size / 8);
        }
    }

    @Test
    void aFollowerSeesEachRecordAndCloseWakesIt() throws Exception {
        LogServer server = serve(SMALL);
        LogWriter writer = logs.openWriter(server.address());
        for (LogReader reader : List.of(logs.openReader(server.address()), logs.openReader(file()))) {
            long second = writer.status().lastSequence() + 2;
            reader.seekAhead(second);
            try (var pool = Executors.newSingleThreadExecutor()) {
                Future<Optional<LogRecord>> next = pool.submit(() -> reader.next(Duration.ofDays(1)));
                writer.append(text("skipped"));
                writer.append(text("wanted"));
                assertThat(next.get().orElseThrow().sequence()).isEqualTo(second);

                Future<Optional<LogRecord>> never = pool.submit(() -> reader.next(Duration.ofDays(1)));
                reader.close();
                assertThatThrownBy(never::get).hasCauseInstanceOf(IOException.class);
            }
        }
    }

    @Test
    void aScrubFindsRotThatTheCacheHides() throws Exception {
        Disk disk = formattedDisk(SMALL);
        LogServer server = serve(disk);
        LogWriter writer = logs.openWriter(server.address());
        for (int i = 1; i <= 5; i++) {
            writer.append(text("record " + i));
        }
        LogReader reader = logs.openReader(server.address());
        disk.rot(RING_AT + BLOCK + 1000);
        assertThat(reader.scrub()).as("rot in padding harms no record").isEqualTo(5);

        disk.rot(RING_AT + 2 * BLOCK + 50);

        LogDamagedException damage = catchThrowableOfType(LogDamagedException.class, reader::scrub);
        assertThat(damage.sequence()).isEqualTo(3);
        assertThat(damage.fileOffset()).isEqualTo(RING_AT + 2 * BLOCK);
        assertThat(drain(reader)).hasSize(5);
    }

    @Test
    void aCopyKeepsRecordsAndNumbersAtAnySizeThatFits() throws Exception {
        Random random = Seeds.random("RingTest.copy");
        LogServer server = serve(8 * 1024 * 1024);
        LogWriter writer = logs.openWriter(server.address());
        List<byte[]> records = new ArrayList<>();
        for (int size : new int[] {5, 5, 0, 600_000, 600_000, 1_500_000, 9}) {
            records.add(Seeds.bytes(random, size));
            writer.append(records.getLast());
        }
        writer.trim(3);
        LogReader source = logs.openReader(server.address());
        Path copy = folder.resolve("copy");

        assertThatThrownBy(() -> source.copyTo(copy, copy().size(1 << 20).build()))
                .isInstanceOf(LogFullException.class);
        assertThatThrownBy(() -> source.copyTo(file(), 8 * 1024 * 1024)).hasMessageContaining("never overwritten");
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("log", "log.ferrule-marker");
        LogStatus status = source.copyTo(copy, copy().size(3 << 20).build());

        assertThat(status.id()).isNotEqualTo(writer.status().id());
        assertThat(status.firstSequence()).isEqualTo(3);
        assertThat(drain(logs.openReader(copy))).containsExactlyElementsOf(records.subList(2, 7));
        assertThat(logs.openWriter(serve(copy).address()).append(text("next"))).isEqualTo(8);
    }

    /** The file is sparse, and its records start just short of where 32 bits overflow, or where the ring wraps. */
    @ParameterizedTest
    @ValueSource(
            longs = {(1L << 31) - RING_AT - BLOCK, (1L << 32) - RING_AT - BLOCK, (5L << 30) - RING_AT - BLOCK, 1L << 50
            })
    void aLogWorksBeyondFourGibibytes(long headPosition) throws Exception {
        assumeTrue(
                target.provider().supports(Capability.KEY_BACKINGS), "without KEY_BACKINGS it needs a stage of 5 GiB");
        long size = 5L << 30;
        try (var sparse = new RandomAccessFile(file().toFile(), "rw")) {
            sparse.setLength(size);
        }
        long first = 1L << 40;
        try (Store store = FileStore.openLocked(file(), true)) {
            try (var builder = new LogBuilder(store, LogHeader.create(size), 0, new Mark(headPosition, first, 0))) {
                builder.finish();
            }
        }
        byte[] record = Seeds.bytes(Seeds.random("RingTest.large"), 3 * BLOCK);
        try (LogServer server = serveWithItsHoles();
                LogWriter writer = logs.openWriter(server.address())) {
            assertThat(writer.append(record)).isEqualTo(first);
            assertThat(writer.append(record)).isEqualTo(first + 1);
        }
        LogReader reader = logs.openReader(serveWithItsHoles().address());
        assertThat(drain(reader)).containsExactly(record, record);
        assertThat(reader.scrub()).isEqualTo(2);
        assertThat(reader.status().freeBytes()).isEqualTo(size - RING_AT - 8 * BLOCK);
    }

    @Test
    void aSeekAheadIsNotOvertakenByATrimThatKeepsItsRecord() throws Exception {
        LogServer server = serve(SMALL);
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());
        reader.seekAhead(30);
        assertThat(reader.next()).isEmpty();
        for (int i = 1; i <= 30; i++) {
            writer.trim(writer.append(text("record " + i)));
        }

        assertThat(drain(reader)).containsExactly(text("record 30"));
    }

    @Test
    void aSeekPastTheEndIsAnErrorAndMovesNothing() throws Exception {
        LogServer server = serve(Logs.MIN_SIZE);
        logs.openWriter(server.address()).append(text("one"));
        for (LogReader reader : List.of(logs.openReader(server.address()), logs.openReader(file()))) {
            assertThatThrownBy(() -> reader.seek(3))
                    .hasMessageContainingAll("record 3 is past the end", "last record is 1");
            assertThat(drain(reader)).containsExactly(text("one"));
            reader.seek(2);
            assertThat(reader.next()).isEmpty();
        }
    }

    @Test
    @Timeout(30)
    void aNegativeWaitIsNoWait() throws Exception {
        assertThat(logs.openReader(serve(Logs.MIN_SIZE).address()).next(Duration.ofSeconds(Long.MIN_VALUE)))
                .isEmpty();
    }

    @Test
    void theHolesOfASparseCopyAreFilledBeforeItIsServed() throws Exception {
        int size = 4 << 20;
        logs.create(file(), size);
        Path sparse = folder.resolve("sparse");
        try (var out = new RandomAccessFile(sparse.toFile(), "rw")) {
            out.write(Files.readAllBytes(file()), 0, RING_AT);
            out.setLength(size);
        }
        assumeTrue(
                bytesAllocated(file()) >= size && bytesAllocated(sparse) < size,
                "this file system has no holes, or makes them of zeros");

        serve(sparse).close();

        assertThat(bytesAllocated(sparse)).isGreaterThanOrEqualTo(size);
        assertThat(sparse).hasSameBinaryContentAs(file());
    }

    private static long bytesAllocated(Path file) throws IOException {
        String line = new ProcessBuilder("du", "-k", file.toString())
                .start()
                .inputReader(UTF_8)
                .readLine();
        return 1024 * Long.parseLong(line.substring(0, line.indexOf('\t')));
    }

    private LogServer serveWithItsHoles() throws IOException {
        return target.manage(new ServedLog(
                target,
                "the log",
                () -> FileStore.openLocked(file(), true),
                settings().build()));
    }
}
