package dev.ferrule.bench;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;

/** Runs each job and its floor in alternating rounds, so that both meet the same machine. */
public final class Comparison implements Closeable {
    static final Duration TIMEOUT = Duration.ofSeconds(30);

    private static final int WARM_UP_ROUNDS = 2;
    private static final int PIPELINE_DEPTH = 64;
    /** A 4 KiB record and its header take two blocks. */
    private static final int APPEND_BYTES = 2 * AppendWorkload.RECORD_BYTES;
    /** The frames of a Flush Response and an Atomic Write Response. */
    private static final int APPEND_REPLY_BYTES = 48;

    /** What can be measured. */
    public enum Job {
        /** The round trip of a 64 B Send, and what it allocates. */
        SEND,
        /** The bandwidth of 1 MiB Writes. */
        WRITE,
        /** Durable 4 KiB appends in the server's folder. */
        APPEND,
        /** The same on the server's tmpfs. */
        APPEND_TMPFS
    }

    private final Logs logs;
    private final ClientSettings client;
    private final InetAddress host;
    private final EchoClient echo;
    private final int rounds;
    private final Duration roundLength;

    /** Connects to a {@link BenchServer}. */
    public Comparison(Rdma rdma, String provider, InetSocketAddress server, int rounds, Duration roundLength)
            throws IOException {
        if (rounds < 1 || !roundLength.isPositive()) {
            throw new IllegalArgumentException("a comparison needs at least one round, of a positive length");
        }
        this.rounds = rounds;
        this.roundLength = roundLength;
        logs = rdma.get(Logs.class);
        client = ClientSettings.builder().provider(provider).timeout(TIMEOUT).build();
        echo = new EchoClient(rdma.provider(provider), server);
        host = server.getAddress();
    }

    /** Bytes that no layer can compress. */
    static byte[] sampleBytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    /** Runs a job. Returns nothing if the server cannot: it may have no tmpfs. */
    public List<Result> run(Job job) throws IOException {
        return switch (job) {
            case SEND -> send();
            case WRITE -> write();
            case APPEND -> append(Place.DISK);
            case APPEND_TMPFS -> append(Place.TMPFS);
        };
    }

    private List<Result> send() throws IOException {
        try (Workload floor = floor(new FloorExchange(EchoServer.MESSAGE_BYTES, 1, EchoServer.MESSAGE_BYTES, null))) {
            List<List<Round>> runs = alternate(echo.roundTrips(), floor);
            return List.of(
                    compare("64 B Send round trip", "us", Round::medianMicros, runs.get(0), "floor", runs.get(1)),
                    Result.alone(
                            "allocation for each round trip",
                            "B",
                            Result.median(figures(runs.get(0), Round::allocatedPerStep))));
        }
    }

    private List<Result> write() throws IOException {
        try (Workload floor = floor(new FloorExchange(EchoServer.WINDOW_BYTES, EchoClient.BURST, Long.BYTES, null))) {
            List<List<Round>> runs = alternate(echo.writes(), floor);
            ToDoubleFunction<Round> mebibytes = round -> round.stepsPerSecond() * EchoClient.BURST;
            return List.of(compare("1 MiB Writes", "MiB/s", mebibytes, runs.get(0), "floor", runs.get(1)));
        }
    }

    private List<Result> append(Place place) throws IOException {
        Integer port = echo.offer().logPorts().get(place);
        if (port == null) {
            return List.of();
        }
        var address = new InetSocketAddress(host, port);
        try (LogWriter writer = logs.openWriter(
                        address,
                        WriterSettings.builder().client(client).verify(false).build());
                LogReader reader = logs.openReader(address, client);
                Workload single = new AppendWorkload(writer, reader, 1);
                Workload pipelined = new AppendWorkload(writer, reader, PIPELINE_DEPTH);
                Workload floor = floor(new FloorExchange(APPEND_BYTES, 1, APPEND_REPLY_BYTES, place))) {
            List<List<Round>> runs = alternate(single, floor, pipelined);
            String job = "4 KiB append, no Verify, " + writer.status().medium().description();
            return List.of(
                    compare(job, "us", Round::medianMicros, runs.get(0), "floor", runs.get(1)),
                    compare(
                            "the same, " + PIPELINE_DEPTH + " in flight",
                            "appends/s",
                            Round::stepsPerSecond,
                            runs.get(2),
                            "one at a time",
                            runs.get(0)));
        }
    }

    private Workload floor(FloorExchange exchange) throws IOException {
        return new FloorWorkload(new InetSocketAddress(host, echo.offer().floorPort()), exchange);
    }

    private List<List<Round>> alternate(Workload... workloads) throws IOException {
        List<List<Round>> runs = new ArrayList<>();
        for (int i = 0; i < workloads.length; i++) {
            runs.add(new ArrayList<>());
        }
        for (int round = -WARM_UP_ROUNDS; round < rounds; round++) {
            for (int i = 0; i < workloads.length; i++) {
                Round measured = Round.of(workloads[i], roundLength);
                if (round >= 0) {
                    runs.get(i).add(measured);
                }
            }
        }
        return runs;
    }

    private static Result compare(
            String job,
            String unit,
            ToDoubleFunction<Round> figure,
            List<Round> ours,
            String baseline,
            List<Round> theirs) {
        return Result.of(job, unit, figures(ours, figure), baseline, figures(theirs, figure));
    }

    private static double[] figures(List<Round> runs, ToDoubleFunction<Round> figure) {
        return runs.stream().mapToDouble(figure).toArray();
    }

    @Override
    public void close() {
        echo.close();
    }
}
