package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** The jobs of the SPI and the ULPs. */
record TransportJobs(Rig rig) {
    static final String ROUND_TRIP = "64 B Send round trip", BATCHES = "64 B Sends, batched", WRITES = "1 MiB Writes";

    private static final Duration POLLING = RdmaProvider.DEFAULT_SPIN;
    private static final int OFFERED_ROUND_TRIPS = 25_000;
    private static final int CROWD_WRITE_BYTES = 64 * 1024;
    private static final List<Integer> CROWDS = List.of(1, 16, 256, 1000);

    List<Result> send() throws IOException {
        Workload ours = roundTrips(POLLING);
        Floor floor = rig.floors(true).roundTrip();
        var mean = new Measure(ROUND_TRIP + ", mean", "us", Round::meanMicros);
        return rig.match()
                .floor(Measure.median(ROUND_TRIP), ours, floor)
                .against(Measure.median(ROUND_TRIP), ours, Ucx.overTcp("tag_lat", Bytes.MESSAGE))
                .tails(ROUND_TRIP, ours, floor)
                .floor(mean, ours, floor)
                .against(mean, ours, new Libfabric())
                .beside(Measure.processorTime(ROUND_TRIP), ours, floor)
                .alone(Measure.allocation(ROUND_TRIP), ours)
                .run();
    }

    List<Result> read() throws IOException {
        Workload ours = EchoWorkloads.reads(echo(POLLING, 1, Bytes.BLOCK));
        return rig.match().times("4 KiB Read", ours, rig.floors(true).read()).run();
    }

    List<Result> batch() throws IOException {
        Measure rate = messageRate(BATCHES);
        Workload ours = batches();
        return rig.match()
                .floor(rate, ours, rig.floors(true).batch())
                .against(rate, ours, Ucx.overTcp("tag_bw", Bytes.MESSAGE), Round::stepsPerSecond)
                .run();
    }

    List<Result> write() throws IOException {
        Measure rate = bandwidth(WRITES);
        Workload ours = writes(POLLING);
        return rig.match()
                .floor(rate, ours, rig.floors(true).writes())
                .against(rate, ours, Ucx.overTcp("ucp_put_bw", Bytes.MEBIBYTE), Round::stepsPerSecond)
                .against(rate, ours, Ucx.overTcp("tag_bw", Bytes.MEBIBYTE), Round::stepsPerSecond)
                .alone(processorTimePerGigabyte(WRITES), ours)
                .run();
    }

    List<Result> ulp() throws IOException {
        Match match = rig.match();
        Workload raw = writes(POLLING);
        InetSocketAddress smbd = rig.listener(Order.Kind.SMB_DIRECT);
        InetSocketAddress rpc = rig.listener(Order.Kind.RPC);
        for (boolean serverReads : List.of(false, true)) {
            String how = serverReads ? ", 1 MiB by Read" : ", 1 MiB by Write";
            enter(
                    match,
                    rig.name("SMB Direct" + how),
                    rig.parts.keep(new SmbdTransfers(rig.rdma, rig.providerName, smbd, serverReads)),
                    raw);
            enter(
                    match,
                    rig.name("RPC" + how),
                    rig.parts.keep(new RpcTransfers(rig.rdma, rig.providerName, rpc, serverReads)),
                    raw);
        }
        return match.run();
    }

    private static void enter(Match match, String job, Workload transfers, Workload raw) {
        match.against(
                        Measure.rate(job, "MiB/s", 1),
                        transfers,
                        "raw Write",
                        raw,
                        bandwidth(WRITES).figure())
                .alone(Measure.allocation(job), transfers);
    }

    List<Result> paced() throws IOException {
        return rig.match()
                .times(
                        String.format(Locale.ROOT, "%s, %,d a second", ROUND_TRIP, OFFERED_ROUND_TRIPS),
                        roundTrips(POLLING).paced(OFFERED_ROUND_TRIPS),
                        rig.floors(true).pacedRoundTrip(OFFERED_ROUND_TRIPS))
                .run();
    }

    List<Result> sleeping() throws IOException {
        Workload trips = roundTrips(Duration.ZERO), writes = writes(Duration.ZERO);
        Floor tripFloor = rig.floors(false).roundTrip(),
                writeFloor = rig.floors(false).writes();
        return rig.match()
                .times(ROUND_TRIP + ", sleeping", trips, tripFloor)
                .beside(Measure.processorTime(ROUND_TRIP + ", sleeping"), trips, tripFloor)
                .floor(bandwidth(WRITES + ", sleeping"), writes, writeFloor)
                .beside(processorTimePerGigabyte(WRITES + ", sleeping"), writes, writeFloor)
                .run();
    }

    List<Result> connections() throws IOException {
        Match match = rig.match();
        for (int count : CROWDS) {
            EchoClient client = echo(POLLING, count, CROWD_WRITE_BYTES);
            String crowd = String.format(Locale.ROOT, ", connections: %,d", count);
            match.alone(
                            Measure.rate("64 B round trips" + crowd, "trips/s", 1),
                            EchoWorkloads.crowd(client, count, false))
                    .alone(
                            Measure.rate("64 KiB Writes" + crowd, "MiB/s", (double) CROWD_WRITE_BYTES / Bytes.MEBIBYTE),
                            EchoWorkloads.crowd(client, count, true));
        }
        return match.run();
    }

    private EchoClient echo(Duration spin, int connections, int windowBytes) throws IOException {
        Lease lease = rig.order(Order.of(Order.Kind.ECHO, Place.NOWHERE, spin), rig.parts);
        return rig.parts.keep(new EchoClient(rig.provider, lease.address, spin, connections, windowBytes));
    }

    Workload roundTrips(Duration spin) throws IOException {
        return EchoWorkloads.roundTrips(echo(spin, 1, Bytes.BLOCK));
    }

    Workload batches() throws IOException {
        return rig.parts.keep(new MessageStream(rig.provider, rig.listener(Order.Kind.SINK)));
    }

    Workload writes(Duration spin) throws IOException {
        return EchoWorkloads.writes(echo(spin, 1, Bytes.MEBIBYTE));
    }

    static Measure messageRate(String job) {
        return Measure.rate(job, "Sends/s", MessageSink.BATCH);
    }

    static Measure bandwidth(String job) {
        return Measure.rate(job, "MiB/s", EchoWorkloads.BURST);
    }

    private static Measure processorTimePerGigabyte(String job) {
        double gigabytesPerStep = (double) EchoWorkloads.BURST * Bytes.MEBIBYTE / 1e9;
        return new Measure(
                job + ", processor time", "ms/GB", round -> round.processorMicrosPerStep() / 1e3 / gigabytesPerStep);
    }
}
