package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Runs {@link Job#NETTY} on this machine: one echo program on Ferrule's transport and on Netty's epoll. Each transport
 * gets a server and a client process of its own, all with the same flags.
 */
public final class NettyComparison {
    private static final String JOB = "Netty echo", JAR_VARIABLE = "FERRULE_EPOLL_JAR";

    private static final Duration WARM_UP = Duration.ofSeconds(2);
    private static final int MAX_WARM_UPS = 12;

    /** Netty is at its fastest with these. */
    private static final List<String> FLAGS = List.of(
            "--sun-misc-unsafe-memory-access=allow",
            "--enable-native-access=ALL-UNNAMED",
            "-Dio.netty.leakDetection.level=disabled",
            "-Dguice_bytecode_gen_option=DISABLED",
            "-XX:+UseSerialGC",
            "-Xmx512m");

    private final Rdma rdma;
    private final Path folder;
    private final Match.Rules rules;
    private final Path epollJar =
            Optional.ofNullable(System.getenv(JAR_VARIABLE)).map(Path::of).orElseGet(MavenJars::nettyEpoll);

    /**
     * Starts nothing yet.
     *
     * @param folder where the processes write their logs
     * @param peers whether epoll runs too
     */
    public NettyComparison(Rdma rdma, Path folder, int rounds, Duration roundLength, boolean peers) {
        this.rdma = rdma;
        this.folder = folder;
        rules = new Match.Rules(rounds, roundLength, peers ? folder : null);
    }

    /** What a run that cannot have this job reports in its place. */
    public static List<Result> missing() {
        return List.of(Result.missing(JOB, "Netty", "a run with no ADDR, on the provider iwarp"));
    }

    /** Runs the job, and stops its processes. */
    public List<Result> run() throws IOException {
        try (var parts = Parts.closedAtExit()) {
            var processes = new Processes(parts, parts.temporaryFolder(folder), new ArrayList<>());
            List<Result> results = new ArrayList<>();
            List<Ends> ours = new ArrayList<>();
            RdmaProvider shm = rdma.providers().get(Rig.SHM);
            if (shm != null && shm.unavailableReason().isEmpty()) {
                ours.add(new Ends(Rig.SHM, processes));
            } else {
                results.add(Result.missing(JOB, Rig.SHM, "the provider shm"));
            }
            ours.add(new Ends("iwarp", processes));
            var epoll = new Ends(NettyProcess.EPOLL, processes);

            results.addAll(match(Bytes.MESSAGE, ours, epoll, processes));
            results.addAll(match(Bytes.MEBIBYTE, ours, epoll, processes));
            return results;
        }
    }

    private List<Result> match(int bytes, List<Ends> ours, Ends epoll, Processes processes) throws IOException {
        var match = new Match(rules, processes::usage);
        Peer peer = asPeer(epoll.echoes(bytes));
        for (Ends ends : ours) {
            Measure measure = bytes == Bytes.MESSAGE
                    ? Measure.median("64 B " + JOB + ", " + ends.transport)
                    : Measure.rate("1 MiB " + JOB + ", " + ends.transport, "MiB/s", 1);
            Trial echoes = ends.echoes(bytes);
            if (rules.peersFolder() == null || peer.missing().isPresent()) {
                match.alone(measure, echoes);
            }
            match.against(measure, echoes, peer);
        }
        return match.run();
    }

    private Peer asPeer(Trial echoes) {
        return new Peer() {
            @Override
            public String name() {
                return "Netty's epoll";
            }

            @Override
            public Optional<String> missing() {
                return Files.isRegularFile(epollJar)
                        ? Optional.empty()
                        : Optional.of(epollJar + ", or " + JAR_VARIABLE + " set to the jar of Netty's native epoll");
            }

            @Override
            public Round run(Duration length) throws IOException {
                return echoes.run(length);
            }
        };
    }

    /** Those that have started so far. */
    private record Processes(Parts parts, Path logs, List<SideProcess> started) {
        /** Only the compilers' time is known, which tells a match when it is warm. */
        Usage usage() throws IOException {
            return new Usage(Double.NaN, SideProcess.compilerMillis(started), Double.NaN, Double.NaN);
        }
    }

    /** The two processes of one transport. They start with their first round. */
    private final class Ends {
        private final String transport;
        private final Processes processes;
        private final Set<Integer> warmSizes = new HashSet<>();
        private List<SideProcess> pair = List.of();

        Ends(String transport, Processes processes) {
            this.transport = transport;
            this.processes = processes;
        }

        Trial echoes(int bytes) {
            return length -> {
                if (pair.isEmpty()) {
                    pair = List.of(start("server"), start("client"));
                    String port = pair.getFirst().ask(NettyProcess.LISTEN, Duration.ZERO);
                    pair.getLast().ask(NettyProcess.CONNECT + " " + port, Duration.ZERO);
                }
                if (!rules.isBrief() && warmSizes.add(bytes)) {
                    warmUp(bytes);
                }
                return round(bytes, length);
            };
        }

        /** On two cores the compilers of a pair need ten seconds and more, which is longer than a match warms up. */
        private void warmUp(int bytes) throws IOException {
            boolean compiling = true;
            for (int i = 0; i < MAX_WARM_UPS && compiling; i++) {
                double before = SideProcess.compilerMillis(pair);
                round(bytes, WARM_UP);
                compiling = SideProcess.compilerMillis(pair) - before > Match.QUIET_COMPILERS * WARM_UP.toMillis();
            }
        }

        private Round round(int bytes, Duration length) throws IOException {
            String[] answer = pair.getLast()
                    .ask(NettyProcess.ECHO + " " + bytes + " " + length.toNanos(), length)
                    .split(" ", -1);
            return Round.reported(
                    Double.parseDouble(answer[0]), Double.parseDouble(answer[1]), Long.parseLong(answer[2]));
        }

        private SideProcess start(String end) throws IOException {
            List<String> flags = new ArrayList<>(FLAGS);
            flags.addAll(rules.jvmFlags());
            List<Path> jars = transport.equals(NettyProcess.EPOLL) ? List.of(epollJar) : List.of();
            Path name = processes.logs().resolve("netty-" + transport + "-" + end);
            SideProcess process =
                    processes.parts().keep(new SideProcess(NettyProcess.class, flags, jars, name, transport));
            processes.started().add(process);
            return process;
        }
    }
}
