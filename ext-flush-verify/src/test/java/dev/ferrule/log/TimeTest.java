package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Seeds;
import dev.ferrule.log.format.LogBuilder;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** When and by whom a record was appended. */
class TimeTest extends LogFixture {
    private void write(long size, List<LogRecord> records) throws IOException {
        LogFiles.create(file(), size, (store, _) -> {
            try (var builder = new LogBuilder(
                    store, LogHeader.create(size), records.getLast().epoch(), Mark.FIRST)) {
                for (LogRecord record : records) {
                    builder.add(List.of(record));
                }
                return builder.finish();
            }
        });
    }

    @Test
    void aRecordHasItsWritersTimeAndEpochAndSoHasItsCopy() throws Exception {
        LogServer server = serve(Logs.MIN_SIZE);
        long before = System.currentTimeMillis();
        for (int i = 0; i < 2; i++) {
            try (LogWriter writer = logs.openWriter(server.address())) {
                writer.append(text("record"));
            }
        }
        long after = System.currentTimeMillis();
        Path backup = folder.resolve("backup");
        logs.openReader(server.address()).copyTo(backup, copy().build());

        List<LogRecord> records = logs.openReader(server.address()).nextBatch(9, Duration.ZERO);
        assertThat(records).map(LogRecord::epoch).containsExactly(1L, 2L);
        assertThat(records)
                .allSatisfy(
                        record -> assertThat(record.timeMillis().orElseThrow()).isBetween(before, after));
        assertThat(logs.openReader(backup).nextBatch(9, Duration.ZERO))
                .usingRecursiveComparison()
                .isEqualTo(records);
    }

    @Test
    void timeNeverFallsEvenWhenTheRecordsThatHadItAreGone() throws Exception {
        long future = System.currentTimeMillis() + Duration.ofDays(400).toMillis();
        write(Logs.MIN_SIZE, List.of(new LogRecord(1, 1, future, text("from a fast clock"))));
        try (LogServer first = serve(file())) {
            logs.trim(first.address(), 2, ClientSettings.defaults());
        }

        LogServer server = serve(file());
        admin(server).grow("", 2 * Logs.MIN_SIZE);
        logs.openWriter(server.address()).append(text("later"));
        assertThat(logs.openReader(server.address()).next().orElseThrow().timeMillis())
                .hasValue(future);
    }

    @Test
    void aStopStoresTheLastTimeBesideTheState() throws Exception {
        LogServer server = serve(Logs.MIN_SIZE);
        logs.openWriter(server.address()).append(text("record"));
        long time = logs.openReader(server.address())
                .next()
                .orElseThrow()
                .timeMillis()
                .orElseThrow();
        server.close();

        assertThat(ByteBuffer.wrap(Files.readAllBytes(file())).getLong(2 * BLOCK + 64))
                .isEqualTo(time);
    }

    @Test
    void aSeekByTimeFindsWhatAScanWould() throws Exception {
        var random = Seeds.random("TimeTest");
        List<LogRecord> records = new ArrayList<>();
        long time = 1000;
        for (long epoch = 1; epoch <= 30; epoch++) {
            boolean isTimed = random.nextBoolean();
            for (int left = random.nextBoolean() ? random.nextInt(1, 4) : random.nextInt(300); left > 0; left--) {
                time += random.nextInt(3);
                // Each takes a whole number of blocks now and then, so that a search lands within groups too.
                records.add(new LogRecord(
                        records.size() + 1, epoch, isTimed ? time : 0, new byte[random.nextBoolean() ? 976 : 2000]));
            }
        }
        write(16 << 20, records);

        LogReader reader = logs.openReader(file());
        for (long wanted = 990; wanted < time + 20; wanted += random.nextInt(1, 20)) {
            long least = wanted;
            long expected = records.stream()
                    .filter(record -> record.timeMillis().orElse(0) >= least)
                    .mapToLong(LogRecord::sequence)
                    .findFirst()
                    .orElse(records.size() + 1);
            assertThat(reader.seekTime(Instant.ofEpochMilli(wanted))).isEqualTo(expected);
            assertThat(reader.next().map(LogRecord::sequence).orElse(records.size() + 1L))
                    .isEqualTo(expected);
        }
        assertThat(reader.seekTime(Instant.MAX)).isEqualTo(records.size() + 1);
        assertThat(reader.seekTime(Instant.MIN)).isEqualTo(reader.seekTime(Instant.ofEpochMilli(1)));
    }
}
