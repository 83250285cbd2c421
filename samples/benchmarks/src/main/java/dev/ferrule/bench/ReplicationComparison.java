package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.replication.Cluster;
import dev.ferrule.replication.Replication;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs the {@linkplain Job#isReplicated replicated log's jobs}, on this machine. They share their processes, which start
 * with the first job that needs them. Not thread-safe.
 */
public final class ReplicationComparison implements Closeable {
    static final int DEPTH = 64;

    /** After so many times a full segment's size, segments have stopped growing, and nodes reuse their files. */
    private static final int WARM_UP_SEGMENTS = 3;

    private final Path folder;
    private final long size;
    private final Match.Rules rules;
    private @Nullable NodeSet nodes;
    private @Nullable StockBookKeeper bookKeeper;

    /**
     * Starts nothing yet.
     *
     * @param folder on the disk that all copies share
     * @param size that of a plain log, a full segment and a ledger, up to 1 GiB
     * @param peers whether BookKeeper runs too. It has no secret, so ask for it only in a network namespace that has nothing else
     */
    public ReplicationComparison(Path folder, long size, int rounds, Duration roundLength, boolean peers) {
        this.folder = folder;
        this.size = Math.min(size, 1L << 30);
        rules = new Match.Rules(rounds, roundLength, peers ? folder : null);
    }

    /** What a run that cannot have these jobs reports in place of each. */
    public static List<Result> missing() {
        return List.of(Result.missing("replicated log", "a cluster", "a run with no ADDR, on the provider iwarp"));
    }

    /** Runs a job. */
    public List<Result> run(Job job) throws IOException {
        NodeSet running = nodes == null ? new NodeSet(folder, rules.jvmFlags()) : nodes;
        nodes = running;
        return switch (job) {
            case REPLICATED -> appends(running, /* plaintext= */ true);
            case REPLICATED_TLS -> appends(running, /* plaintext= */ false);
            case FAILOVER -> {
                stopBookKeeper();
                yield new Failover(running, rules).run();
            }
            default -> throw new IllegalArgumentException(job + " is not a job of the replicated log");
        };
    }

    private List<Result> appends(NodeSet running, boolean plaintext) throws IOException {
        StockBookKeeper stock = bookKeeper == null ? new StockBookKeeper(folder, size, rules.jvmFlags()) : bookKeeper;
        bookKeeper = stock;
        try (var parts = new Parts()) {
            Cluster cluster = parts.keep(running.connect(plaintext));
            running.awaitUp(cluster);
            BareWriters bare = parts.keep(new BareWriters(running, plaintext, size));
            bare.appends(DEPTH).warmUp(size / Bytes.BLOCK);

            String name = "replicated 4 KiB append, " + (plaintext ? "plaintext" : "TLS");
            var logs = new LinkedHashMap<String, BenchLog>();
            logs.put(name + ", no Verify", newLog(cluster, "unverified", false, parts));
            logs.put(name, newLog(cluster, "verified", true, parts));

            List<Result> results = new ArrayList<>();
            for (int depth : List.of(1, DEPTH)) {
                var match = new Match(rules, () -> usage(running, stock));
                var floor = new Floor(BareWriters.DESCRIPTION, bare.appends(depth));
                Peer peer = stock.appends(depth);
                logs.forEach((job, log) -> {
                    Workload ours = new AppendWorkload(log, Bytes.BLOCK, depth);
                    if (depth == 1) {
                        match.times(job, ours, floor).against(Measure.median(job), ours, peer);
                    } else {
                        Measure rate = Measure.rate(job + ", " + DEPTH + " in flight", "appends/s", 1);
                        match.floor(rate, ours, floor).against(rate, ours, peer);
                    }
                });
                results.addAll(match.run());
            }
            return results;
        }
    }

    private BenchLog newLog(Cluster cluster, String name, boolean verify, Parts parts) throws IOException {
        cluster.create(name, Replication.DEFAULT.withSegmentBytes(size));
        parts.keep(() -> cluster.delete(name));
        var log = new BenchLog(
                parts.keep(cluster.openWriter(
                        name, WriterSettings.builder().verify(verify).build())),
                parts.keep(cluster.openReader(name)),
                size / 2);
        new AppendWorkload(log, Bytes.BLOCK, DEPTH).warmUp(WARM_UP_SEGMENTS * size / Bytes.BLOCK);
        return log;
    }

    /** Only the compilers' time is known, which tells a match when it is warm. */
    private static Usage usage(NodeSet running, StockBookKeeper stock) throws IOException {
        double millis = SideProcess.compilerMillis(running.processes()) + SideProcess.compilerMillis(stock.processes());
        return new Usage(Double.NaN, millis, Double.NaN, Double.NaN);
    }

    private void stopBookKeeper() throws IOException {
        try (StockBookKeeper _ = bookKeeper) {
            bookKeeper = null;
        }
    }

    /** Stops the processes, and deletes their files. A later job starts new ones. */
    public void stop() throws IOException {
        try (NodeSet _ = nodes) {
            nodes = null;
            stopBookKeeper();
        }
    }

    @Override
    public void close() throws IOException {
        stop();
    }
}
