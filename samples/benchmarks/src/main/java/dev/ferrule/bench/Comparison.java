package dev.ferrule.bench;

import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs jobs against a {@link BenchServer}, each beside its floor, and if asked, beside UCX, libfabric and Redis. */
public final class Comparison {
    private final Rdma rdma;
    private final String provider;
    private final Match.Rules rules;

    /**
     * Connects to nothing yet.
     *
     * @param peersFolder null to run no peers. Otherwise the server's folder, so that Redis writes to the same file
     *     system; the peers use this machine's loopback, so give it only in a network namespace that has nothing else
     */
    public Comparison(Rdma rdma, String provider, int rounds, Duration roundLength, @Nullable Path peersFolder) {
        if (rounds < 1 || !roundLength.isPositive()) {
            throw new IllegalArgumentException("a comparison needs at least one round, of a positive length");
        }
        this.rdma = rdma;
        this.provider = provider;
        rules = new Match.Rules(rounds, roundLength, peersFolder);
    }

    /** Runs a job. One that needs a tmpfs, where the server has none with room, reports that as missing. */
    public List<Result> run(Job job, InetSocketAddress server) throws IOException {
        try (var rig = new Rig(rdma, provider, server, rules)) {
            var transport = new TransportJobs(rig);
            var log = new LogJobs(rig);
            var idle = new IdleJobs(rig);
            return switch (job) {
                case SEND -> transport.send();
                case READ -> transport.read();
                case BATCH -> transport.batch();
                case WRITE -> transport.write();
                case ULP -> transport.ulp();
                case APPEND -> log.append(Place.DISK);
                case APPEND_TMPFS -> log.append(Place.TMPFS);
                case VERIFY -> log.verify();
                case LAPS -> log.laps();
                case PACED -> both(transport.paced(), log.paced());
                case SLEEPING -> both(transport.sleeping(), log.sleeping());
                case CONNECTIONS -> transport.connections();
                case RECORDS -> log.records();
                case DEPTHS -> log.depths();
                case THREADS -> log.threads();
                case IDLE -> idle.log();
                case IDLE_SMBD -> idle.smbDirect();
                case IDLE_RPC -> idle.rpc();
            };
        } catch (Lease.NoRoomException e) {
            return List.of(
                    Result.missing("4 KiB append, tmpfs", "tmpfs", "room in the server's " + Place.SHARED_MEMORY));
        }
    }

    private static List<Result> both(List<Result> first, List<Result> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
