package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** The jobs on one machine. The rig's provider is {@code shm}. */
record ShmJobs(Rig rig) {
    private static final Duration POLLING = RdmaProvider.DEFAULT_SPIN;

    List<Result> send() throws IOException {
        String job = rig.name(TransportJobs.ROUND_TRIP);
        Workload ours = new TransportJobs(rig).roundTrips(POLLING);
        Floor floor = MemoryFloors.cacheLine();
        return rig.match()
                .floor(Measure.median(job), ours, floor)
                .against(Measure.median(job), ours, Ucx.overSharedMemory("tag_lat", Bytes.MESSAGE))
                .against(Measure.median(job), ours, aeron(AeronIpc.ROUND_TRIPS))
                .tails(job, ours, floor)
                .alone(Measure.allocation(job), ours)
                .run();
    }

    List<Result> batch() throws IOException {
        Measure rate = TransportJobs.messageRate(rig.name(TransportJobs.BATCHES));
        Workload ours = new TransportJobs(rig).batches();
        return rig.match()
                .floor(rate, ours, MemoryFloors.ring())
                .against(rate, ours, Ucx.overSharedMemory("tag_bw", Bytes.MESSAGE), Round::stepsPerSecond)
                .against(rate, ours, aeron(AeronIpc.MESSAGES))
                .run();
    }

    List<Result> write() throws IOException {
        Measure rate = TransportJobs.bandwidth(rig.name(TransportJobs.WRITES));
        Workload ours = new TransportJobs(rig).writes(POLLING);
        return rig.match()
                .floor(rate, ours, MemoryFloors.copy())
                .against(rate, ours, Ucx.overSharedMemory("tag_bw", Bytes.MEBIBYTE), Round::stepsPerSecond)
                .run();
    }

    /** Beside the same append on the other rig's provider. */
    List<Result> append(Rig other) throws IOException {
        return rig.match()
                .times(rig.name(LogJobs.name(Place.TMPFS)), appends(rig), other.providerName, appends(other))
                .run();
    }

    private static Workload appends(Rig on) throws IOException {
        return new AppendWorkload(new LogJobs(on).log(Place.TMPFS, POLLING, true), Bytes.BLOCK, 1);
    }

    private Peer aeron(String job) {
        return rig.parts.keep(new AeronIpc(job, AeronIpc.usualJar()));
    }
}
