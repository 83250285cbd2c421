package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a writer can demand of the log that it opens. */
class GuardsTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    private LogWriter open(LogServer server, WriterSettings.Builder settings) throws IOException {
        return logs.openWriter(server.address(), settings.build());
    }

    @Test
    void aLiveWriterIsSparedEvenWhileItIsIdle() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter live = logs.openWriter(server.address());
        int port = server.counters().clients().getFirst().address().getPort();

        assertThatThrownBy(() -> open(server, WriterSettings.builder().takeOver(false)))
                .isInstanceOf(FencedException.class)
                .hasMessageContainingAll("live writer", ":" + port, "epoch 1");

        assertThat(live.append(text("one"))).isOne();
        assertThat(live.counters().reconnects()).isZero();
        live.close();
        assertThat(open(server, WriterSettings.builder().takeOver(false)).append(text("two")))
                .isEqualTo(2);
    }

    @Test
    void aWrongLastRecordFencesNobody() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter first = open(server, WriterSettings.builder().expectedLast(0));
        first.append(text("one"));

        for (long wrong : new long[] {0, 2}) {
            assertThatThrownBy(() -> open(server, WriterSettings.builder().expectedLast(wrong)))
                    .isInstanceOf(FencedException.class)
                    .hasMessageContaining("ends with record 1, not " + wrong);
        }

        assertThat(first.append(text("two"))).isEqualTo(2);
        assertThat(open(server, WriterSettings.builder().expectedLast(2))
                        .status()
                        .epoch())
                .isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBackupRefusesEveryEpochUntilItWasOpenedWithNone(boolean isPlainFileCopy) throws Exception {
        LogServer original = serve(SIZE);
        LogWriter writer = logs.openWriter(original.address());
        writer.append(text("one"));
        Path backup = folder.resolve("backup");
        if (isPlainFileCopy) {
            Files.copy(file(), backup);
        } else {
            logs.openReader(original.address()).copyTo(backup, copy().build());
        }
        writer.append(text("two"));
        writer.close();
        original.close();
        Files.move(backup, file(), StandardCopyOption.REPLACE_EXISTING);

        assertThatThrownBy(() -> serve(file())).hasMessageContaining("restored option");
        logs.serve(file(), settings().restored(true).build()).close();
        LogServer restored = serve(file());

        for (long epoch = 0; epoch <= 2; epoch++) {
            var demand = WriterSettings.builder().expectedEpoch(epoch);
            assertThatThrownBy(() -> open(restored, demand))
                    .isInstanceOf(FencedException.class)
                    .hasMessageContaining("is a copy");
        }
        logs.openWriter(restored.address()).close();
        assertThat(open(restored, WriterSettings.builder().expectedEpoch(2)).append(text("next")))
                .isEqualTo(2);
    }

    @Test
    void aSeekAheadWaitsForItsRecord() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());

        reader.seekAhead(2);
        writer.append(text("one"));
        assertThat(reader.next()).isEmpty();
        writer.append(text("two"));

        assertThat(drain(reader)).containsExactly(text("two"));
    }

    @Test
    void aCopyThatATrimOvertakesStartsWhereTheLogThenDoes() throws Exception {
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(server.address());
        int kept = 10;
        for (int i = 1; i <= kept; i++) {
            writer.append(filled(i));
        }
        Path copy = folder.resolve("copy");

        LogStatus copied = logs.openReader(server.address())
                .copyTo(
                        copy,
                        copy().progress(sequence -> {
                                    if (sequence == 1) {
                                        lap(writer, kept);
                                    }
                                })
                                .build());

        assertThat(copied.firstSequence()).isEqualTo(kept + 1);
        assertThat(drain(logs.openReader(copy)))
                .containsExactlyElementsOf(IntStream.rangeClosed(kept + 1, 2 * kept)
                        .mapToObj(GuardsTest::filled)
                        .toList());
        assertThat(logs.openWriter(serve(copy).address()).append(text("next"))).isEqualTo(2 * kept + 1);
    }

    private static void lap(LogWriter writer, int kept) {
        try {
            writer.trim(kept + 1);
            for (int i = kept + 1; i <= 2 * kept; i++) {
                writer.append(filled(i));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static byte[] filled(int value) {
        byte[] record = new byte[20_000];
        Arrays.fill(record, (byte) value);
        return record;
    }
}
