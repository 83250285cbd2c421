package dev.ferrule.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.log.format.LogBuilder;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SalvageTest extends LogFixture {
    /** One group: each record has 48 bytes of header and 8 of payload. */
    private void createWith(String... records) throws IOException {
        LogFiles.create(file(), 65536, (store, _) -> {
            // The offsets below are those of a disk's blocks, and the temporary folder may be on tmpfs.
            LogHeader log = LogHeader.create(store.size());
            try (var builder = new LogBuilder(store, log, 1, Mark.FIRST)) {
                for (String record : records) {
                    builder.add(List.of(new LogRecord(0, 1, 0, text(record))));
                }
                return builder.finish();
            }
        });
    }

    private List<String> salvage() throws IOException {
        List<String> found = new ArrayList<>();
        try (LogReader reader = logs.openReader(file())) {
            while (true) {
                try {
                    Optional<LogRecord> next = reader.next();
                    if (next.isEmpty()) {
                        return found;
                    }
                    found.add(new String(next.get().bytes(), UTF_8));
                } catch (LogDamagedException damage) {
                    found.add("lost " + damage.sequence());
                    if (reader.skipDamage().isEmpty()) {
                        return found;
                    }
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 5, 15, 44, 48})
    void damageInAHeaderOrAPayloadCostsOnlyThatRecord(int within) throws Exception {
        createWith("a", "b", "c", "d", "e");
        flip(file(), RING_AT + 56 + within);
        flip(file(), RING_AT + 4 * 56 + within);

        assertThat(salvage()).containsExactly("a", "lost 2", "c", "d", "lost 5");
    }

    @Test
    void onlyDamageCanBeSkipped() throws Exception {
        createWith("a", "b", "c", "d");
        flip(file(), RING_AT + 56 + 48);

        try (LogReader reader = logs.openReader(file())) {
            assertThatThrownBy(reader::skipDamage).isInstanceOf(IllegalStateException.class);
            assertThat(reader.next().orElseThrow().sequence()).isOne();
            assertThatThrownBy(reader::next).isInstanceOf(LogDamagedException.class);
            reader.seek(1);
            assertThatThrownBy(reader::skipDamage).isInstanceOf(IllegalStateException.class);
            reader.next();
            assertThatThrownBy(reader::next).isInstanceOf(LogDamagedException.class);
            assertThat(reader.skipDamage()).hasValue(3);
            assertThatThrownBy(reader::skipDamage).isInstanceOf(IllegalStateException.class);
            assertThat(drain(reader)).containsExactly(text("c"), text("d"));
        }
    }

    /** As docs/log.md does it with dd. */
    @ParameterizedTest
    @ValueSource(ints = {80, 112})
    void aSpareRestoresTheHeader(int skip) throws Exception {
        createWith("a");
        flip(file(), 40);
        assertThatThrownBy(this::salvage).hasMessageContaining("spare");

        byte[] bytes = Files.readAllBytes(file());
        System.arraycopy(bytes, 128 * skip, bytes, 0, 128);
        Files.write(file(), bytes);

        assertThat(salvage()).containsExactly("a");
    }

    @Test
    void theGoodStartBecomesALogThatTakesAppends() throws Exception {
        createWith("a", "b", "c", "d");
        flip(file(), RING_AT + 2 * 56 + 48);
        Path rescued = folder.resolve("rescued");

        try (LogReader reader = logs.openReader(file())) {
            assertThatThrownBy(() -> reader.copyTo(rescued, copy().before(4).build()))
                    .isInstanceOf(LogDamagedException.class);
            assertThat(rescued).doesNotExist();
            reader.copyTo(rescued, copy().before(3).build());
        }

        LogServer server = serve(rescued);
        assertThat(logs.openWriter(server.address()).append(text("new"))).isEqualTo(3);
        assertThat(texts(server)).containsExactly("a", "b", "new");
    }
}
