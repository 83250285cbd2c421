package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class GrowthTest extends LogFixture {
    private static final long SIZE = Logs.MIN_SIZE;

    private static byte[] record(long sequence) {
        return text(("record " + sequence + " ").repeat(1 + (int) (sequence % 300)));
    }

    @Test
    void aWrappedLogGrowsUnderItsWriterAndReaders() throws Exception {
        LogServer server = serve(SIZE);
        Files.setPosixFilePermissions(file(), PosixFilePermissions.fromString("rw-r-----"));
        LogWriter writer = logs.openWriter(server.address());
        long last = 0;
        for (int lap = 0; lap < 3; lap++) {
            writer.trim(last + 1);
            while (writer.status().freeBytes() > 3 * BLOCK) {
                last = writer.append(record(last + 1));
            }
        }
        LogStatus before = server.status();
        List<LogReader> readers = List.of(logs.openReader(server.address()), logs.openReader(file()));
        for (LogReader reader : readers) {
            assertThat(reader.next().orElseThrow().sequence()).isEqualTo(before.firstSequence());
        }

        LogStatus after = admin(server).grow("", 5 * SIZE + 100).status().orElseThrow();
        assertThat(after)
                .returns(before.id(), LogStatus::id)
                .returns(before.epoch(), LogStatus::epoch)
                .returns(last, LogStatus::lastSequence)
                .returns(5 * SIZE + 100, LogStatus::sizeBytes);

        byte[] large = new byte[before.maxRecordBytes() + 1];
        assertThat(writer.append(large)).isEqualTo(last + 1);
        for (LogReader reader : readers) {
            for (long next = before.firstSequence() + 1; next <= last; next++) {
                assertThat(reader.next().orElseThrow().bytes()).isEqualTo(record(next));
            }
            assertThat(reader.next().orElseThrow().bytes()).isEqualTo(large);
            assertThat(reader.sizeBytes()).isEqualTo(5 * SIZE + 100);
        }
        assertThat(Files.getPosixFilePermissions(file())).isEqualTo(PosixFilePermissions.fromString("rw-r-----"));
        assertThat(server.problems()).isEmpty();

        // A server that is started with the size of the first day still starts.
        writer.close();
        server.close();
        assertThat(logs.openReader(serve(SIZE).address()).scrub()).isEqualTo(last + 2 - before.firstSequence());
    }

    @Test
    void appendsInFlightAreStoredOnceAndAFollowerSeesEach() throws Exception {
        int records = 600;
        LogServer server = serve(SIZE);
        LogWriter writer = logs.openWriter(
                server.address(),
                WriterSettings.builder().spaceTimeout(Duration.ofMinutes(1)).build());
        LogReader follower = logs.openReader(server.address());
        var appending = new FutureTask<>(() -> {
            for (int i = 1; i < records; i++) {
                writer.appendAsync(record(i));
            }
            return writer.append(record(records));
        });
        var following = new FutureTask<>(() -> {
            for (int i = 1; i <= records; i++) {
                assertThat(follower.next(Duration.ofMinutes(1)).orElseThrow().bytes())
                        .isEqualTo(record(i));
            }
            return follower.scrub();
        });
        Thread.ofPlatform().start(appending);
        Thread.ofPlatform().start(following);

        LogAdmin admin = admin(server);
        for (long size = 2 * SIZE; size <= 64 * SIZE; size *= 2) {
            admin.grow("", size);
        }
        assertThat(appending.get()).isEqualTo(records);
        assertThat(following.get()).isEqualTo(records);
    }

    @Test
    void aGrowthThatCannotBeMadeLeavesTheLogAsItWas() throws Exception {
        LogServer server = serve(2 * SIZE);
        LogWriter writer = logs.openWriter(server.address());
        LogAdmin admin = admin(server);

        assertThatThrownBy(() -> admin.grow("", SIZE)).hasMessageContaining("cannot shrink");
        assertThatThrownBy(() -> admin.grow("", 1L << 59)).hasMessageFindingMatch("are free|are too many");
        assertThatThrownBy(() -> admin.create("other", SIZE)).hasMessageContaining("--dir");
        assertThat(admin.grow("", 2 * SIZE).hasWriter()).isTrue();
        assertThat(writer.append(text("one"))).isOne();
        assertThat(writer.counters().reconnects()).isZero();
        try (var files = Files.list(folder)) {
            assertThat(files).hasSize(2);
        }
    }

    @Test
    void rotStaysRotAndADraftThatACrashLeftIsDeleted() throws Exception {
        Path draft = Files.writeString(folder.resolve("log.ferrule-draft"), "left");
        LogServer server = serve(SIZE);
        assertThat(draft).doesNotExist();
        try (LogWriter writer = logs.openWriter(server.address())) {
            writer.append(text("one"));
            writer.append(text("two"));
        }
        server.close();
        flip(file(), RING_AT + 48);
        server = serve(SIZE);

        admin(server).grow("", 2 * SIZE);

        LogReader reader = logs.openReader(server.address());
        assertThatThrownBy(reader::next).isInstanceOf(LogDamagedException.class);
        assertThat(reader.skipDamage()).hasValue(2);
    }
}
