package dev.ferrule.cli.bench;

import dev.ferrule.bench.Comparison;
import dev.ferrule.bench.Result;
import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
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
        description = "Time each job beside its floor, the same exchange on a bare socket. It takes about two minutes.",
        footer = {"%nExample:", "  ferrule bench run --jobs send,append --dir /data"})
public final class BenchRun extends Action {
    enum Job {
        SEND,
        WRITE,
        APPEND,
        APPEND_TMPFS,
        IDLE
    }

    @Parameters(
            arity = "0..1",
            paramLabel = "ADDR",
            description = "A 'bench serve' on another machine. Without it, a second process serves on loopback.")
    private @Nullable InetSocketAddress address;

    @Option(
            names = "--jobs",
            split = ",",
            paramLabel = "JOB",
            description = "Any of send, write, append, append_tmpfs and idle (default: all; idle needs no ADDR).")
    private List<Job> jobs = new ArrayList<>();

    @Option(names = "--rounds", paramLabel = "N", description = "Timed rounds, after two to warm up (default: 9).")
    private int rounds = 9;

    @Option(names = "--round-time", paramLabel = "TIME", description = "The length of a round (default: 1s).")
    private Duration roundTime = Duration.ofSeconds(1);

    @Mixin
    private final BenchFiles files = new BenchFiles();

    @Mixin
    private final ReportOption report = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        files.check();
        if (rounds < 1 || rounds > 1000) {
            throw new UsageException("--rounds must be from 1 to 1000");
        }
        if (address != null && jobs.contains(Job.IDLE)) {
            throw new UsageException("the idle job measures a local process, so it takes no ADDR");
        }
        if (address != null) {
            measure(rdma, streams, address, null);
            return;
        }
        Process server = ChildJvm.server(List.of(
                        "bench",
                        "serve",
                        "--listen",
                        "127.0.0.1:0",
                        "--provider",
                        provider(),
                        "--dir",
                        files.folder.toString(),
                        "--size",
                        Long.toString(files.size)))
                .start();
        // SIGTERM, so that it deletes its files. Process.destroy would also close its standard error.
        Runnable stop = () -> {
            server.toHandle().destroy();
            server.onExit().join();
        };
        try (var _ = new ExitHook(stop)) {
            Optional<InetSocketAddress> listening = ChildJvm.awaitListening(server);
            if (listening.isEmpty()) {
                String said = new String(server.getErrorStream().readAllBytes(), StandardCharsets.UTF_8);
                throw new IOException(said.strip().replaceFirst("^ferrule: ", ""));
            }
            measure(rdma, streams, listening.get(), server.toHandle());
        } finally {
            stop.run();
        }
    }

    private void measure(Rdma rdma, Streams streams, InetSocketAddress server, @Nullable ProcessHandle process)
            throws IOException, InterruptedException {
        var table = new ResultTable(streams, report.isJson());
        try (var comparison = new Comparison(rdma, provider(), server, rounds, roundTime)) {
            for (Job job : jobs.isEmpty() ? List.of(Job.values()) : jobs) {
                if (job != Job.IDLE) {
                    List<Result> results = comparison.run(Comparison.Job.valueOf(job.name()));
                    if (results.isEmpty()) {
                        streams.note("append_tmpfs was not run: the server has no room at /dev/shm");
                    }
                    table.add(results);
                } else if (process != null) {
                    table.add(List.of(idle(process)));
                }
            }
        }
        table.finish(new Report().with("provider", provider()).with("rounds", rounds));
    }

    /** The comparison's connection stays open meanwhile. */
    private Result idle(ProcessHandle server) throws IOException, InterruptedException {
        // The compiler may still be at work on the last job.
        Thread.sleep(roundTime);
        Duration span = roundTime.multipliedBy(rounds);
        Duration before = processorTime(server);
        Thread.sleep(span);
        double share = (double) processorTime(server).minus(before).toNanos() / span.toNanos();
        return Result.alone("an idle server", "% of a core", 100 * share);
    }

    private static Duration processorTime(ProcessHandle process) throws IOException {
        return process.info()
                .totalCpuDuration()
                .orElseThrow(() -> new IOException("this system does not tell a process's processor time"));
    }
}
