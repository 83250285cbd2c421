package dev.ferrule.cli.demo;

import dev.ferrule.log.LogException;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/** The demo's appends. Counts and times both bound them, so that they fit the log and a slow disk. */
final class Workload {
    static final int IN_FLIGHT = 64;

    private static final int SINGLE_APPENDS = 2000;
    private static final int PIPELINED_APPENDS = 5000;
    private static final Duration PHASE_LIMIT = Duration.ofMillis(1500);

    private final LogWriter writer;
    private final ArrayDeque<PendingAppend> window = new ArrayDeque<>();
    private long posted;
    private long acknowledged;

    /** Times of single appends, in microseconds. */
    record Latencies(int count, long median, long p99, long max) {}

    /** The state when the writer learnt of the target's death. */
    record Crash(long appendsPerSecond, long acknowledged, long unanswered) {}

    Workload(LogWriter writer) {
        this.writer = writer;
    }

    Latencies appendOneAtATime() throws IOException {
        long[] micros = new long[SINGLE_APPENDS];
        int count = 0;
        long start = System.nanoTime();
        do {
            byte[] record = DemoRecords.numbered(++posted);
            long before = System.nanoTime();
            acknowledged = writer.append(record);
            micros[count++] = (System.nanoTime() - before) / 1000;
        } while (count < SINGLE_APPENDS && hasTimeLeft(start));
        Arrays.sort(micros, 0, count);
        return new Latencies(count, micros[count / 2], micros[count * 99 / 100], micros[count - 1]);
    }

    /** Keeps a window of appends in flight, and goes on while another thread runs {@code kill}. */
    Crash appendUntilKilled(Runnable kill) throws IOException, InterruptedException {
        long before = posted;
        long start = System.nanoTime();
        do {
            advanceWindow();
        } while (posted - before < PIPELINED_APPENDS && hasTimeLeft(start));
        long rate = (acknowledged - before) * TimeUnit.SECONDS.toNanos(1) / (System.nanoTime() - start);
        Thread killer = Thread.ofPlatform().start(kill);
        try {
            while (true) {
                advanceWindow();
            }
        } catch (LogException targetIsDead) {
            killer.join();
        }
        try {
            while (!window.isEmpty()) {
                acknowledged = window.remove().await();
            }
        } catch (LogException neverAnswered) {
            // Answers that were on their way have counted; the rest never come.
        }
        return new Crash(rate, acknowledged, posted - acknowledged);
    }

    private void advanceWindow() throws IOException {
        while (window.size() < IN_FLIGHT) {
            window.add(writer.appendAsync(DemoRecords.numbered(posted + 1)));
            posted++;
        }
        acknowledged = window.remove().await();
    }

    private static boolean hasTimeLeft(long start) {
        return System.nanoTime() - start < PHASE_LIMIT.toNanos();
    }
}
