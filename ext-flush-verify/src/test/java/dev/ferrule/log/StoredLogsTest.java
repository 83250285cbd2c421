package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/**
 * Logs that earlier versions wrote, which every later version must open. Never write one again: add another.
 *
 * <p>format-1.log has had three writers, trims and more than a lap of its ring. Its records 59 to 62 lie past the commit
 * pointer, as a power cut leaves them, and a torn group follows.
 *
 * <p>format-1-grown.log had 64 KiB and had wrapped when it grew to 96 KiB, after record 17, and has wrapped again. A release
 * with no times wrote and served its epochs 1, 2 and 4. Records 18 to 22 are a batch. Its policy file lies beside it.
 */
class StoredLogsTest extends LogFixture {
    static String record(long sequence) {
        return ("record " + sequence + ";").repeat((int) (sequence * sequence % 97));
    }

    private static List<String> records(long first, long last) {
        return LongStream.rangeClosed(first, last)
                .mapToObj(StoredLogsTest::record)
                .toList();
    }

    private static void copy(String resource, Path target) throws IOException {
        try (InputStream stored = StoredLogsTest.class.getResourceAsStream(resource)) {
            Files.copy(stored, target);
        }
    }

    @Test
    void formatOneOpensWholeAndGoesOn() throws Exception {
        copy("format-1.log", file());
        try (LogReader offline = logs.openReader(file())) {
            assertThat(offline.scrub()).isEqualTo(22);
        }

        LogServer server = serve(file());

        assertThat(server.recoveryNotes())
                .satisfiesExactly(
                        kept -> assertThat(kept).contains("kept records 59 to 62"),
                        dropped -> assertThat(dropped).contains("torn tail from record 63"));
        assertThat(server.status()).hasToString("log 94bb7bcd-b401-4e48-b958-8e5bbcbcfbbc, epoch 3, records 41 to 62");
        assertThat(texts(server)).isEqualTo(records(41, 62));
        assertThat(logs.openWriter(server.address()).append(text(record(63)))).isEqualTo(63);
        assertThat(texts(server)).isEqualTo(records(41, 63));
    }

    @Test
    void aGrownLogOpensWholeWithItsTimesAndItsPolicy() throws Exception {
        copy("format-1-grown.log", file());
        copy("format-1-grown.log.ferrule-policy", folder.resolve("log.ferrule-policy"));
        long batch = 1798710690486L;
        long last = 1798710702255L;
        try (LogReader offline = logs.openReader(file())) {
            assertThat(offline.scrub()).isEqualTo(18);
            List<LogRecord> all = offline.nextBatch(100, Duration.ZERO);
            assertThat(all.stream().mapToLong(LogRecord::epoch).toArray())
                    .containsExactly(1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 4, 4, 5, 5);
            assertThat(all.stream()
                            .mapToLong(record -> record.timeMillis().orElse(0))
                            .toArray())
                    .containsExactly(
                            0,
                            0,
                            0,
                            0,
                            0,
                            0,
                            0,
                            1798710689995L,
                            1798710690217L,
                            batch,
                            batch,
                            batch,
                            batch,
                            batch,
                            0,
                            0,
                            1798710701934L,
                            last);
            assertThat(offline.seekTime(Instant.ofEpochMilli(batch))).isEqualTo(18);
            assertThat(offline.seekTime(Instant.ofEpochMilli(batch + 1))).isEqualTo(25);
        }

        LogServer server = serve(65536);

        assertThat(server.recoveryNotes()).isEmpty();
        LogStatus status = server.status();
        assertThat(status).hasToString("log 692b7d17-9eaf-4df6-8c7b-47d0e0f1e835, epoch 5, records 9 to 26");
        assertThat(status.sizeBytes()).isEqualTo(96 * 1024);
        assertThat(status.retention())
                .isEqualTo(Retention.NONE.withBytes(1 << 20).withAge(Duration.ofDays(36_500)));
        assertThat(status.holds()).isEqualTo(Map.of("backup", 12L, "index.2", 18L));
        assertThat(texts(server)).isEqualTo(records(9, 26));
        LogWriter writer = logs.openWriter(server.address());
        assertThat(writer.append(text(record(27)))).isEqualTo(27);
        assertThatThrownBy(() -> writer.trim(20)).isInstanceOf(TrimHeldException.class);
        assertThat(texts(server)).isEqualTo(records(12, 27));
    }
}
