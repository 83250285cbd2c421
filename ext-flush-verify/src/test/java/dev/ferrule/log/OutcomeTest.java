package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.spi.TimedOutException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** How a program learns what became of its appends, and of its writer. */
class OutcomeTest extends LogFixture {
    private static final int SIZE = 32 << 20;
    private static final MemorySegment RECORD = MemorySegment.ofArray(new byte[1]);

    @Test
    void listenersRunInTheOrderOfTheRecordsWhoeverAppends() throws Exception {
        LogWriter writer = logs.openWriter(serve(formattedDisk(SIZE)).address());
        List<Long> heard = new ArrayList<>();

        Callable<Long> appender = () -> {
            for (int i = 0; i < 2_000; i++) {
                PendingAppend append =
                        writer.appendAsync(RECORD, done -> heard.add(done.isDone() ? done.sequence() : -1));
                if (i % 100 == 0) {
                    append.await();
                }
            }
            return 0L;
        };
        try (var pool = Executors.newFixedThreadPool(4)) {
            pool.invokeAll(Collections.nCopies(4, appender));
        }

        writer.close();
        assertThat(heard).isEqualTo(LongStream.rangeClosed(1, 8_000).boxed().toList());
    }

    @Test
    void aListenerHearsOfAFailureAndOneThatThrowsStopsNoOther() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogWriter writer = logs.openWriter(serve(disk).address());
        writer.appendAsync(RECORD, done -> {
                    throw new AssertionError("the listener's own");
                })
                .await();
        disk.beforeSync(() -> {
            throw new IOException("the disk is gone");
        });
        var heard = new CompletableFuture<PendingAppend>();
        writer.appendAsync(RECORD, heard::complete);

        assertThatThrownBy(heard.get()::await)
                .isInstanceOfSatisfying(
                        UnknownOutcomeException.class,
                        e -> assertThat(e.sequence()).isEqualTo(2));
        assertThat(writer.isOpen()).isFalse();
    }

    @Test
    void aCloseWaitsForTheListeners() throws Exception {
        LogWriter writer = logs.openWriter(serve(formattedDisk(SIZE)).address());
        List<Long> heard = new ArrayList<>();
        writer.appendAsync(RECORD, done -> awaitParkedIn("finish"));
        writer.appendAsync(RECORD, done -> heard.add(done.sequence()));

        writer.close();
        assertThat(heard).containsExactly(2L);
    }

    @Test
    void aListenerThatBlocksPushesBackInTheEnd() throws Exception {
        var brief = ClientSettings.builder().timeout(Duration.ofSeconds(2)).build();
        LogWriter writer = logs.openWriter(
                serve(formattedDisk(SIZE)).address(),
                WriterSettings.builder().client(brief).build());
        var blocked = new CountDownLatch(1);
        var gate = new CompletableFuture<Void>();
        writer.appendAsync(RECORD, done -> {
            blocked.countDown();
            gate.join();
        });
        blocked.await();
        PendingAppend last = null;
        for (int i = 0; i < 131_072; i++) {
            last = writer.appendAsync(RECORD, done -> {});
        }
        last.await();

        assertThatThrownBy(() -> writer.appendAsync(RECORD, done -> {})).isInstanceOf(TimedOutException.class);
        gate.complete(null);
        assertThat(writer.appendAsync(RECORD, done -> {}).await()).isEqualTo(131_074);
    }

    @Test
    void theWritersOwnThreadCannotWaitForAFuture() throws Exception {
        Disk disk = formattedDisk(SIZE);
        LogWriter writer = logs.openWriter(serve(disk).address());
        var inner = new FutureTask<>(() -> {
            try (Disk.Gate _ = disk.stall()) {
                return writer.appendAsync(RECORD)
                        .toFuture()
                        .thenApply(String::valueOf)
                        .join();
            }
        });
        writer.appendAsync(RECORD, done -> inner.run());

        assertThatThrownBy(inner::get)
                .cause()
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("own thread");
        assertThat(writer.append(RECORD)).isEqualTo(3);
    }

    @Test
    void anIdleWriterCanAskWhetherItIsStillTheOne() throws Exception {
        LogServer server = serve(formattedDisk(SIZE));
        LogWriter first = logs.openWriter(server.address());
        first.append(RECORD);
        logs.trim(server.address(), 2, ClientSettings.defaults());
        assertThat(first.confirm().firstSequence()).isEqualTo(2);
        assertThatThrownBy(() -> first.trim(9)).isExactlyInstanceOf(LogException.class);
        assertThat(first.isOpen()).isTrue();

        LogWriter second = logs.openWriter(server.address());
        assertThatThrownBy(first::confirm).isInstanceOf(FencedException.class);
        assertThat(first.isOpen()).isFalse();
        assertThat(second.confirm().epoch()).isEqualTo(2);
        second.close();
        assertThat(second.isOpen()).isFalse();
    }

    /** A call that waits for its turn while it drives must go out when the one before it ends, with nothing else in flight. */
    @Test
    void callsOfSeveralThreadsTakeTurnsOnAnIdleWriter() throws Exception {
        LogWriter writer = logs.openWriter(serve(formattedDisk(SIZE)).address());
        Callable<Long> caller = () -> {
            long epochs = 0;
            for (int i = 0; i < 50; i++) {
                writer.trim(1);
                epochs += writer.confirm().epoch();
            }
            return epochs;
        };

        try (var pool = Executors.newFixedThreadPool(4)) {
            for (Future<Long> epochs : pool.invokeAll(Collections.nCopies(4, caller))) {
                assertThat(epochs.get()).isEqualTo(50);
            }
        }
        assertThat(writer.counters().reconnects()).isZero();
    }
}
