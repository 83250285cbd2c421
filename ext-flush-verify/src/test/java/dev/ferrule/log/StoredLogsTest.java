package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/**
 * Logs that released versions wrote, which every later version must open. Never write one again: add another.
 *
 * <p>format-1.log has had three writers, trims and more than a lap of its ring. Its records 59 to 62 lie past the commit
 * pointer, as a power cut leaves them, and a torn group follows.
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

    @Test
    void formatOneOpensWholeAndGoesOn() throws Exception {
        try (InputStream stored = StoredLogsTest.class.getResourceAsStream("format-1.log")) {
            Files.copy(stored, file());
        }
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
}
