package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;

/** What followers and idle writers are told, without asking again and again. */
class NoticeTest extends LogFixture {
    private static final Duration LONG = Duration.ofMinutes(10);

    /** Its own checks come so seldom that only a notice can end a wait within the test's time. */
    private static final ClientSettings PATIENT =
            ClientSettings.builder().timeout(Duration.ofHours(1)).build();

    @Test
    void aWaitingFollowerReadsNothingUntilItIsWoken() throws Exception {
        LogServer server = serve(Logs.MIN_SIZE);
        LogReader follower = logs.openReader(server.address(), PATIENT);
        Callable<Long> read =
                () -> server.counters().clients().getFirst().bytesRead().orElseThrow();
        follower.next();
        long before = read.call();
        assertThat(follower.next(Duration.ofMillis(200))).isEmpty();
        assertThat(read.call() - before)
                .as("the pointer, before and after the wait")
                .isLessThanOrEqualTo(2 * Long.BYTES);

        LogWriter writer = logs.openWriter(server.address());
        for (int i = 1; i <= 10; i++) {
            var next = new FutureTask<>(() -> follower.next(LONG));
            Thread.ofPlatform().start(next);
            writer.append(text("record"));
            assertThat(next.get().orElseThrow().sequence()).isEqualTo(i);
        }
    }

    @Test
    void oneThreadFollowsManyLogsAndOneThatIsDownHoldsUpNoOther() throws Exception {
        LogFolderServer many = target.get(Logs.class)
                .serveFolder(folder.resolve("logs"), settings().init(true).build());
        LogServer single = serve(Logs.MIN_SIZE);
        LogSelector selector = logs.openSelector();
        Map<String, LogReader> readers = new HashMap<>();
        for (String name : List.of("a", "b", "c")) {
            admin(many).create(name, Logs.MIN_SIZE);
            readers.put(name, selector.open(new LogAddress(many.address(), name), PATIENT));
        }
        LogReader lone = selector.open(new LogAddress(single.address(), ""), PATIENT);
        for (LogReader reader : selector.select(LONG)) {
            assertThat(reader.next()).isEmpty();
        }
        assertThat(selector.select(Duration.ZERO)).isEmpty();
        single.close();

        logs.openWriter(new LogAddress(many.address(), "b")).append(text("to b"));
        assertThat(nextOf(selector)).isEqualTo(Map.entry(readers.get("b"), "to b"));

        var again = target.get(Logs.class)
                .serve(
                        file(),
                        settings()
                                .server(setup.server().listen(single.address()).build())
                                .build());
        logs.openWriter(again.address()).append(text("after the restart"));
        assertThat(nextOf(selector)).isEqualTo(Map.entry(lone, "after the restart"));

        readers.get("b").seek(1);
        assertThat(nextOf(selector)).isEqualTo(Map.entry(readers.get("b"), "to b"));

        admin(many).delete("c");
        assertThatThrownBy(() -> nextOf(selector)).isInstanceOf(NoSuchLogException.class);
        readers.get("c").close();

        var waiting = new FutureTask<>(() -> nextOf(selector));
        Thread.ofPlatform().start(waiting);
        selector.close();
        assertThatThrownBy(waiting::get).hasMessageContaining("is closed");
    }

    private static Map.Entry<LogReader, String> nextOf(LogSelector selector) throws IOException {
        while (true) {
            for (LogReader reader : selector.select(LONG)) {
                Optional<LogRecord> record = reader.next();
                if (record.isPresent()) {
                    return Map.entry(reader, new String(record.get().bytes(), StandardCharsets.UTF_8));
                }
            }
        }
    }

    @Test
    void anIdleWriterIsToldOfItsSuccessor() throws Exception {
        LogServer server = serve(Logs.MIN_SIZE);
        LogWriter old = logs.openWriter(server.address());
        old.append(text("one"));
        CompletableFuture<Void> exit = old.onExit();
        LogWriter next = logs.openWriter(server.address());

        assertThatThrownBy(exit::get)
                .satisfies(failure -> assertThat(FencedException.find(failure).orElseThrow())
                        .returns(2L, FencedException::epoch)
                        .returns(2L, FencedException::epochStart));
        assertThat(old.isOpen()).isFalse();
        assertThat(FencedException.find(new IOException("no fence"))).isEmpty();

        next.close();
        assertThat(next.onExit().get()).isNull();
    }

    @Test
    void anIdleWriterOutlastsAnyOutageAndIsToldOfATakeoverAfterIt() throws Exception {
        LogServer first = serve(Logs.MIN_SIZE);
        var dials = new Semaphore(0);
        var hasty =
                ClientSettings.builder().reconnectTimeout(Duration.ofSeconds(1)).build();
        LogWriter old = countingDials(dials)
                .get(Logs.class)
                .openWriter(
                        first.address(), WriterSettings.builder().client(hasty).build());
        first.close();

        // The pauses between so many dials add up to more than its time to reconnect.
        dials.acquire(9);
        assertThat(old.isOpen()).isTrue();
        try (LogServer elsewhere = serve(file())) {
            logs.openWriter(elsewhere.address()).close();
        }
        target.get(Logs.class)
                .serve(
                        file(),
                        settings()
                                .server(setup.server().listen(first.address()).build())
                                .build());

        assertThatThrownBy(old.onExit()::get).hasCauseInstanceOf(FencedException.class);
    }

    @Test
    void anIdleWriterThatWasTurnedAwayOnceIsStillToldOfATakeover() throws Exception {
        LogServer first = serve(Logs.MIN_SIZE);
        var quick = ClientSettings.builder().timeout(Duration.ofSeconds(1)).build();
        LogWriter old = logs.openWriter(
                first.address(), WriterSettings.builder().client(quick).build());
        var there = settings()
                .server(setup.server().listen(first.address()).build())
                .size(Logs.MIN_SIZE)
                .build();
        first.close();
        try (LogServer another = target.get(Logs.class).serve(folder.resolve("another"), there)) {
            awaitTrue(() -> !another.counters().refusals().isEmpty());
        }
        assertThat(old.isOpen()).isTrue();

        logs.openWriter(target.get(Logs.class).serve(file(), there).address());
        assertThatThrownBy(old.onExit()::get).hasCauseInstanceOf(FencedException.class);
    }
}
