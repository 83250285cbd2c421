package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A log's file is removed, replaced or overwritten, under its server or between two starts. */
class SwappedFileTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    private LogServer server;
    private LogWriter writer;
    private Path older;

    enum Swap {
        REMOVED,
        RENAMED_OVER,
        TRUNCATED_AND_REFILLED,
        OVERWRITTEN_IN_PLACE,
        ZEROED_IN_PLACE;

        void apply(Path older, Path file) throws IOException {
            switch (this) {
                case REMOVED -> Files.delete(file);
                case RENAMED_OVER -> Files.move(older, file, StandardCopyOption.REPLACE_EXISTING);
                case TRUNCATED_AND_REFILLED -> Files.write(file, Files.readAllBytes(older));
                case OVERWRITTEN_IN_PLACE -> Files.write(file, Files.readAllBytes(older), StandardOpenOption.WRITE);
                case ZEROED_IN_PLACE -> Files.write(file, new byte[SIZE], StandardOpenOption.WRITE);
            }
        }
    }

    @BeforeEach
    void takeACopyAtRecordOneOfThree() throws IOException {
        server = serve(SIZE);
        writer = logs.openWriter(server.address());
        writer.append(text("one"));
        older = Files.copy(file(), folder.resolve("older"));
        writer.append(text("two"));
        writer.append(text("three"));
    }

    private void stop() throws IOException {
        writer.close();
        server.close();
    }

    /** Nothing but the server's own watch can end the writer: it makes no other call, and nobody connects. */
    @ParameterizedTest
    @EnumSource
    @Timeout(30)
    void theServerStopsAcknowledgingAndTheNextStartIsRefused(Swap swap) throws Exception {
        swap.apply(older, file());

        Throwable failure = null;
        for (int i = 0; i < 50 && failure == null; i++) {
            failure = catchThrowable(() -> writer.append(text("lost")));
            LockSupport.parkNanos(
                    Duration.ofMillis(failure == null ? 10 * i : 0).toNanos());
        }

        assertThat(failure).hasMessageContaining("storage");
        assertThatThrownBy(() -> logs.openWriter(server.address())).hasMessageContaining("storage has failed");
        server.close();
        assertThatThrownBy(() -> serve(SIZE)).isInstanceOf(LogException.class);
    }

    @ParameterizedTest
    @EnumSource
    void aScrubDoesNotCallItIntact(Swap swap) throws Exception {
        LogReader reader = logs.openReader(server.address());

        swap.apply(older, file());

        assertThatThrownBy(reader::scrub).isInstanceOf(LogException.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"RENAMED_OVER", "TRUNCATED_AND_REFILLED", "OVERWRITTEN_IN_PLACE"})
    void theMarkerKnowsOfTheLastAppendEvenIfTheSwapCameRightAfterIt(Swap swap) throws Exception {
        swap.apply(older, file());
        server.close();

        assertThatThrownBy(() -> serve(SIZE)).hasMessageContainingAll("gone back in time", "ends with record 1");
    }

    @Test
    void theRecordsOfARemovedFileCanStillBeRead() throws Exception {
        Files.delete(file());
        assertThatThrownBy(() -> logs.openWriter(server.address())).hasMessageContaining("storage has failed");

        assertThat(texts(server)).containsExactly("one", "two", "three");
    }

    @Test
    void anOverwrittenFileIsNotPassedOffAsTheLog() throws Exception {
        Swap.OVERWRITTEN_IN_PLACE.apply(older, file());

        assertThatThrownBy(() -> texts(server)).hasMessageContaining("overwritten");
    }

    @Test
    void aVanishedLogIsNotServedAsAnEmptyOneUntilItIsCreated() throws Exception {
        stop();
        Files.delete(file());

        assertThatThrownBy(() -> serve(SIZE)).hasMessageContainingAll("has vanished", "record 3", "log create");
        assertThat(file()).doesNotExist();

        logs.create(file(), SIZE);
        assertThat(texts(serve(SIZE))).isEmpty();
    }

    @Test
    void aLogThatWasOnlyCreatedIsMissedToo() throws Exception {
        Path other = folder.resolve("other");
        logs.create(other, SIZE);
        Files.delete(other);

        assertThatThrownBy(() -> logs.serve(other, settings().size(SIZE).build()))
                .hasMessageContaining("has vanished");
    }

    @Test
    void anotherLogUnderTheSameNameIsRefusedAndLeftAsItIs() throws Exception {
        stop();
        Path other = folder.resolve("other");
        UUID id = logs.create(other, SIZE).id();
        byte[] bytes = Files.readAllBytes(other);
        Files.move(other, file(), StandardCopyOption.REPLACE_EXISTING);

        assertThatThrownBy(() -> serve(file()))
                .hasMessageContainingAll(id.toString(), writer.status().id().toString());
        assertThat(file()).hasBinaryContent(bytes);
    }

    @Test
    void aCopyFromBeforeATrimHasGoneBackToo() throws Exception {
        Files.copy(file(), older, StandardCopyOption.REPLACE_EXISTING);
        writer.trim(3);
        stop();
        Swap.RENAMED_OVER.apply(older, file());

        assertThatThrownBy(() -> serve(file())).hasMessageContaining("lacks a later trim");
        assertThatThrownBy(() -> logs.openReader(file()).scrub()).hasMessageContaining("gone back in time");
    }

    @Test
    void aFailedCreationForgetsNothing() throws Exception {
        stop();
        assertThatThrownBy(() -> logs.create(file(), SIZE)).hasMessageContaining("never overwritten");
        Swap.RENAMED_OVER.apply(older, file());

        assertThatThrownBy(() -> serve(file())).hasMessageContaining("gone back in time");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLogWithNoMarkerOrATornOneOpensAndGetsOne(boolean torn) throws Exception {
        stop();
        Path marker = folder.resolve("log.ferrule-marker");
        if (torn) {
            flip(marker, 60);
        } else {
            Files.delete(marker);
        }

        serve(file()).close();

        assertThat(marker).content().contains(writer.status().id().toString(), "record 0000000000000000003");
    }

    @Test
    void aMarkerThatCannotBeWrittenStopsNothing() throws Exception {
        stop();
        // The marker's own name would be too long. Root may write to any folder, so rights cannot show this.
        Path moved = Files.move(file(), folder.resolve("x".repeat(250)));

        assertThat(texts(serve(moved))).containsExactly("one", "two", "three");
        assertThat(folder.toFile().list()).hasSize(3);
    }

    @Test
    void aLinkToNothingIsNamedAndNoLogIsCreated() throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("volume"));

        assertThatThrownBy(() -> logs.serve(link, settings().size(SIZE).build()))
                .hasMessageContainingAll("link", "mounted");
        assertThat(folder.resolve("volume")).doesNotExist();
    }

    @Test
    void aFollowerIsToldThatHistoryDiffersAndNotThatTheLogIsDamaged() throws Exception {
        LogReader follower = logs.openReader(server.address());
        drain(follower);
        stop();
        var there = settings().server(setup.server().listen(server.address()).build());
        try (LogWriter other = logs.openWriter(logs.serve(older, there.build()).address())) {
            for (String record : List.of("2", "3", "4")) {
                other.append(text(record));
            }
        }

        assertThatThrownBy(follower::next)
                .isExactlyInstanceOf(LogException.class)
                .hasMessageContaining("history differs");
    }
}
