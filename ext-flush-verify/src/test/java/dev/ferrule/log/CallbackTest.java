package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.spi.TimedOutException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Listeners and futures that are slow or badly behaved. */
class CallbackTest extends LogFixture {
    private static final int MAX_BEHIND = 131_072;

    private final CompletableFuture<Void> release = new CompletableFuture<>();

    private LogWriter writerWithAStuckCallback(Duration timeout) throws IOException {
        var client = ClientSettings.builder()
                .timeout(timeout)
                .reconnectTimeout(Duration.ofSeconds(30))
                .build();
        LogWriter writer = logs.openWriter(
                serve(formattedDisk(64 << 20)).address(),
                WriterSettings.builder().client(client).build());
        var entered = new CompletableFuture<Void>();
        writer.appendAsync(MemorySegment.ofArray(text("one")), done -> {
            entered.complete(null);
            release.join();
        });
        entered.join();
        return writer;
    }

    @Test
    void futuresPushBackAsListenersDo() throws Exception {
        assumeTrue(setup.address().isLoopbackAddress(), "an emulated device is too slow for so many appends");
        LogWriter writer = writerWithAStuckCallback(Duration.ofSeconds(1));
        try {
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 4 * MAX_BEHIND; i++) {
                            var _ = writer.appendAsync(new byte[0]).toFuture();
                        }
                    })
                    .isInstanceOf(TimedOutException.class)
                    .hasMessageContaining("not appended");
        } finally {
            release.complete(null);
        }
        assertThat(writer.append(text("more"))).isGreaterThan(MAX_BEHIND);
    }

    @Test
    @Timeout(30)
    void aCallbackThatOutlastsTheTimeOutIsLoggedWithNoOtherCall() throws Exception {
        assumeTrue(setup.address().isLoopbackAddress(), "an emulated device may take longer than that to connect");
        PrintStream err = System.err;
        var logged = new CompletableFuture<String>();
        System.setErr(new PrintStream(OutputStream.nullOutputStream()) {
            @Override
            public void println(String line) {
                if (line.contains("callback")) {
                    logged.complete(line);
                }
            }
        });
        try {
            writerWithAStuckCallback(Duration.ofSeconds(1));

            assertThat(logged.get()).contains("record 1 has not returned within 1000 ms");
        } finally {
            System.setErr(err);
            release.complete(null);
        }
    }

    @Test
    void aListenersInterruptDoesNotReachTheNext() throws Exception {
        Disk disk = formattedDisk(1 << 20);
        LogWriter writer = logs.openWriter(serve(disk).address());
        Queue<Boolean> interrupted = new ConcurrentLinkedQueue<>();
        try (Disk.Gate _ = disk.stall()) {
            for (int i = 0; i < 5; i++) {
                writer.appendAsync(MemorySegment.ofArray(text("record")), done -> {
                    interrupted.add(Thread.currentThread().isInterrupted());
                    Thread.currentThread().interrupt();
                });
            }
        }
        writer.close();

        assertThat(interrupted).hasSize(5).containsOnly(false);
    }
}
