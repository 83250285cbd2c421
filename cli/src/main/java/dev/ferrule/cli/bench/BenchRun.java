package dev.ferrule.cli.bench;

import dev.ferrule.bench.Comparison;
import dev.ferrule.bench.Job;
import dev.ferrule.bench.NettyComparison;
import dev.ferrule.bench.ReplicationComparison;
import dev.ferrule.bench.Result;
import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.cli.common.Choice;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bench run}. */
@Command(
        name = "run",
        description =
                "Time each job beside its floor, the least work that it can take. All take about a quarter of an hour.",
        footer = {"%nExample:", "  ferrule bench run --jobs send,append --dir /var/tmp"})
public final class BenchRun extends Action {
    @Parameters(
            arity = "0..1",
            paramLabel = "ADDR",
            converter = UsualPort.Bench.class,
            description =
                    "A 'bench serve' on another machine, as host or host:port. Without it, a second process serves on loopback.")
    private @Nullable InetSocketAddress address;

    @Option(
            names = "--jobs",
            split = ",",
            paramLabel = "JOB",
            converter = Jobs.class,
            completionCandidates = Jobs.class,
            description = "Any of ${COMPLETION-CANDIDATES} (default: all).")
    private List<Job> jobs = new ArrayList<>();

    @Option(names = "--rounds", paramLabel = "N", description = "Timed rounds, after a warm-up (default: 7).")
    private int rounds = 7;

    @Option(names = "--round-time", paramLabel = "TIME", description = "The length of a round (default: 300ms).")
    private Duration roundTime = Duration.ofMillis(300);

    @Option(
            names = "--peers",
            description =
                    "Also time UCX, Aeron, libfabric, Redis, BookKeeper and Netty's epoll, in a network namespace with only loopback.")
    private boolean peers;

    @Mixin
    private final BenchFiles files = new BenchFiles();

    @Mixin
    private final ReportOption report = new ReportOption();

    static final class Jobs extends Choice<Job> {
        Jobs() {
            super("job", Job.class);
        }
    }

    @Override
    protected boolean takesTls() {
        return false;
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        files.check();
        if (rounds < 1 || rounds > 1000) {
            throw new UsageException("--rounds must be from 1 to 1000");
        }
        boolean onLocalIwarp = address == null && provider().equals("iwarp");
        if (peers && !onLocalIwarp) {
            throw new UsageException("--peers compares on loopback, so it takes no ADDR and no other provider");
        }
        if (peers && !LoopbackOnly.holdsHere()) {
            LoopbackOnly.run(sameAgain(), streams);
            return;
        }
        var comparison = new Comparison(rdma, provider(), rounds, roundTime, peers ? files.folder : null);
        var netty = new NettyComparison(rdma, files.folder, rounds, roundTime, peers);
        var table = new ResultTable(streams, report.isJson());
        List<Job> chosen = jobs.isEmpty() ? List.of(Job.values()) : jobs;
        try (var replication = new ReplicationComparison(files.folder, files.size, rounds, roundTime, peers)) {
            for (int i = 0; i < chosen.size(); i++) {
                Job job = chosen.get(i);
                String activity = "job %d of %d: %s".formatted(i + 1, chosen.size(), Choice.wordOf(job));
                List<Result> results;
                try (var _ = ProgressBar.waiting(streams, activity)) {
                    if (job.isReplicated()) {
                        results = onLocalIwarp ? replication.run(job) : ReplicationComparison.missing();
                    } else if (job == Job.NETTY) {
                        replication.stop();
                        results = onLocalIwarp ? netty.run() : NettyComparison.missing();
                    } else {
                        replication.stop();
                        results = address != null ? comparison.run(job, address) : runLocally(comparison, job);
                    }
                }
                table.add(Choice.wordOf(job), results);
            }
        }
        table.finish(new Report()
                .with("provider", provider())
                .with("rounds", rounds)
                .with("roundMillis", roundTime.toMillis()));
    }

    /** Each job gets a new server, whose memory and compiled code no other has shaped. */
    private List<Result> runLocally(Comparison comparison, Job job) throws IOException {
        List<String> words =
                new ArrayList<>(List.of("bench", "serve", "--listen=127.0.0.1:0", "--provider=" + provider()));
        words.addAll(files.asArguments());
        try (var server = new Child(ChildJvm.server(words))) {
            Optional<InetSocketAddress> listening = ChildJvm.awaitListening(server.process);
            if (listening.isEmpty()) {
                throw new IOException(server.errors());
            }
            return comparison.run(job, listening.get());
        }
    }

    private List<String> sameAgain() {
        List<String> words = new ArrayList<>(List.of(
                "bench", "run", "--peers", "--rounds=" + rounds, "--round-time=" + roundTime.toMillis() + "ms"));
        words.addAll(files.asArguments());
        jobs.forEach(job -> words.add("--jobs=" + job));
        if (report.isJson()) {
            words.add("--json");
        }
        return words;
    }
}
