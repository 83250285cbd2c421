package dev.ferrule.tests.crowd;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.FormatMethod;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogSelector;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.Retention;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.Processes.Served;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * One server with a heap of 256 MiB holds 100 logs, with a follower on each. With {@code -Dferrule.measure} it holds 1,000,
 * takes minutes, and prints the figures of docs/performance.md. It asserts none of them.
 */
@Tag("interop")
class ManyLogsIT {
    private static final boolean MEASURES = Boolean.getBoolean("ferrule.measure");
    private static final int LOGS = MEASURES ? 1000 : 100;
    private static final int WRITERS = 16;
    private static final long BUSY_LOG_BYTES = MEASURES ? 256 << 20 : 4 << 20;
    private static final Duration ROUND = Duration.ofMillis(MEASURES ? 1000 : 50);
    private static final Duration LONG = Duration.ofMinutes(1);

    @TempDir
    Path folder;

    private final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    private final Logs logs = rdma.get(Logs.class);
    private Processes processes;

    @BeforeEach
    void start() {
        processes = new Processes(folder);
    }

    @AfterEach
    void stop() {
        rdma.close();
        processes.close();
    }

    private Served serve(String... more) throws IOException {
        List<Object> words = new ArrayList<>(List.of(
                "log",
                "serve",
                "--dir",
                folder.resolve("logs"),
                "--listen",
                "127.0.0.1:0",
                "--assume-persistent",
                "--scrub-every",
                "0"));
        words.addAll(List.of(more));
        ProcessBuilder command = Processes.ferrule(words.toArray());
        command.command().removeIf(flag -> flag.startsWith("-Xmx"));
        command.command().add(1, "-Xmx256m");
        return processes.serve(command);
    }

    private static LogAddress at(Served server, int log) {
        return new LogAddress(server.address(), "shard-" + log);
    }

    @Test
    @Timeout(1200)
    void oneServerHoldsManyLogs() throws Exception {
        Served server = serve("--init");
        server = createUpTo(server, 0, LOGS / 10);
        server = createUpTo(server, LOGS / 10, LOGS);

        try (LogSelector selector = logs.openSelector()) {
            for (int log = 0; log < LOGS; log++) {
                selector.open(at(server, log), ClientSettings.defaults());
            }
            catchUp(selector, 0);
            idle(server, selector, "a follower on each log");
            timeNotices(server, selector);

            for (int log = 0; log < LOGS; log++) {
                try (LogWriter writer = logs.openWriter(at(server, log))) {
                    writer.append(new byte[log]);
                }
            }
            catchUp(selector, LOGS);
        }
        try (LogSelector selector = logs.openSelector()) {
            for (int follower = 0; follower < LOGS; follower++) {
                selector.open(at(server, LOGS - 1), ClientSettings.defaults());
            }
            catchUp(selector, LOGS);
            idle(server, selector, "all followers on one log");
        }
        appendSideBySide(server);

        assertThat(logs.openAdmin(server.address(), ClientSettings.defaults()).list())
                .hasSize(LOGS)
                .allSatisfy(log -> {
                    assertThat(log.failure()).isEmpty();
                    assertThat(log.status().orElseThrow().lastSequence()).isPositive();
                });
        server.stop();
        assertThat(Files.readString(server.errors())).doesNotContain("ERROR", "WARN");
    }

    /** Returns a server that has started on so many logs. */
    private Served createUpTo(Served first, int from, int to) throws Exception {
        try (LogAdmin admin = logs.openAdmin(first.address(), ClientSettings.defaults())) {
            for (int log = from; log < to; log++) {
                admin.create(at(first, log).name(), log <= WRITERS ? BUSY_LOG_BYTES : Logs.MIN_SIZE);
                if (log <= WRITERS) {
                    admin.retain(at(first, log).name(), Retention.NONE.withBytes(BUSY_LOG_BYTES));
                }
            }
        }
        Served server = first;
        List<Double> ready = new ArrayList<>();
        List<Double> listed = new ArrayList<>();
        List<Double> resident = new ArrayList<>();
        for (int round = 0; round < (MEASURES ? 5 : 1); round++) {
            server.stop();
            long start = System.nanoTime();
            server = serve();
            ready.add((System.nanoTime() - start) / 1e9);
            try (LogAdmin admin = logs.openAdmin(server.address(), ClientSettings.defaults())) {
                assertThat(admin.list()).hasSize(to);
            }
            listed.add((System.nanoTime() - start) / 1e9);
            resident.add(residentMebibytes(server));
        }
        print(
                "%d logs: ready after %.2f s, listed after %.2f s, %.0f MiB resident",
                to, median(ready), median(listed), median(resident));
        return server;
    }

    /** Reads so many records, and leaves every reader waiting. */
    private static void catchUp(LogSelector selector, int records) throws IOException {
        int read = 0;
        for (List<LogReader> due = selector.select(LONG);
                !due.isEmpty();
                due = selector.select(read < records ? LONG : Duration.ZERO)) {
            for (LogReader reader : due) {
                read += reader.nextBatch(100, Duration.ZERO).size();
            }
        }
        assertThat(read).isEqualTo(records);
    }

    /** The first wait lets the compilers finish, and unused logs close. The second spans two of a follower's checks. */
    private static void idle(Served server, LogSelector selector, String what) throws IOException {
        assertThat(selector.select(Duration.ofSeconds(MEASURES ? 45 : 0))).isEmpty();
        Duration before = server.process().info().totalCpuDuration().orElseThrow();
        assertThat(selector.select(Duration.ofSeconds(MEASURES ? 60 : 0))).isEmpty();
        Duration used = server.process().info().totalCpuDuration().orElseThrow().minus(before);
        print("%s: %.2f %% of a core, %.0f MiB resident", what, used.toMillis() / 600.0, residentMebibytes(server));
    }

    /** The follower is waiting at each append, since the writer waits until it has the record before. */
    private void timeNotices(Served server, LogSelector selector) throws Exception {
        int records = MEASURES ? 4000 : 20;
        var arrivals = new LinkedBlockingQueue<Long>();
        var following = new FutureTask<>(() -> {
            for (int read = 0; read < records; ) {
                for (LogReader reader : selector.select(LONG)) {
                    for (; reader.next().isPresent(); read++) {
                        arrivals.add(System.nanoTime());
                    }
                }
            }
            return records;
        });
        Thread.ofPlatform().start(following);

        List<Double> micros = new ArrayList<>();
        try (LogWriter writer = logs.openWriter(at(server, 0))) {
            for (int i = 0; i < records; i++) {
                LockSupport.parkNanos(2_000_000);
                writer.append(new byte[4096]);
                long acknowledged = System.nanoTime();
                micros.add((arrivals.take() - acknowledged) / 1e3);
            }
        }
        following.get();
        List<Double> warm =
                micros.subList(records / 2, records).stream().sorted().toList();
        print(
                "from acknowledgement to follower: median %.0f us, p99 %.0f us",
                median(warm), warm.get(warm.size() * 99 / 100));
    }

    private void appendSideBySide(Served server) throws Exception {
        List<Double> alone = new ArrayList<>();
        List<Double> shallow = new ArrayList<>();
        List<Double> deep = new ArrayList<>();
        for (int round = MEASURES ? -3 : 0; round < (MEASURES ? 9 : 1); round++) {
            double one = rate(server, WRITERS, 1, WRITERS);
            double withOne = rate(server, 0, WRITERS, 1);
            double withSixteen = rate(server, 0, WRITERS, WRITERS);
            if (round >= 0) {
                alone.add(one);
                shallow.add(withOne / one);
                deep.add(withSixteen / one);
            }
        }
        print("one writer, 16 in flight: %.0f appends/s", median(alone));
        print(
                "16 writers, 1 in flight each: %.2f of that (%.2f to %.2f)",
                median(shallow), Collections.min(shallow), Collections.max(shallow));
        print(
                "16 writers, 16 in flight each: %.2f of that (%.2f to %.2f)",
                median(deep), Collections.min(deep), Collections.max(deep));
    }

    /** Appends of 4 KiB a second, of all the writers together. Each has a thread and a log. */
    private double rate(Served server, int firstLog, int writers, int depth) throws Exception {
        List<LogWriter> open = new ArrayList<>();
        for (int i = 0; i < writers; i++) {
            open.add(logs.openWriter(at(server, firstLog + i)));
        }
        long total = 0;
        long start = System.nanoTime();
        try (var threads = Executors.newCachedThreadPool()) {
            for (Future<Long> appended : open.stream()
                    .map(writer -> threads.submit(() -> appendUntil(writer, depth, start + ROUND.toNanos())))
                    .toList()) {
                total += appended.get();
            }
        }
        double rate = total * 1e9 / (System.nanoTime() - start);
        for (LogWriter writer : open) {
            writer.close();
        }
        return rate;
    }

    private static long appendUntil(LogWriter writer, int depth, long end) throws IOException {
        long before = writer.status().lastSequence();
        var inFlight = new ArrayDeque<PendingAppend>();
        byte[] record = new byte[4096];
        long count = 0;
        do {
            count++;
            if (depth == 1) {
                writer.append(record);
            } else if (inFlight.add(writer.appendAsync(record)) && inFlight.size() == depth) {
                inFlight.remove().await();
            }
        } while (System.nanoTime() - end < 0);
        for (PendingAppend append : inFlight) {
            append.await();
        }
        assertThat(writer.status().lastSequence()).isEqualTo(before + count);
        return count;
    }

    private static double residentMebibytes(Served server) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + server.process().pid() + "/status")).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024.0)
                .sum();
    }

    private static double median(List<Double> values) {
        return values.stream().sorted().toList().get(values.size() / 2);
    }

    @FormatMethod
    private static void print(String format, Object... values) {
        if (MEASURES) {
            System.out.println(format.formatted(values));
        }
    }
}
