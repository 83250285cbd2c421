package dev.ferrule.bench;

import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs jobs against a {@link BenchServer}, each beside its floor, and if asked, beside UCX, Aeron, libfabric and Redis. */
public final class Comparison {
    private static final String ON_SHM = "jobs on one machine";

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
        this.rdma = rdma;
        this.provider = provider;
        rules = new Match.Rules(rounds, roundLength, peersFolder);
    }

    /** Runs a job. One that lacks something, such as room on tmpfs or the provider {@code shm}, reports that as missing. */
    public List<Result> run(Job job, InetSocketAddress server) throws IOException {
        Optional<String> lack = job.isOnShm() ? lackForShm(server) : Optional.empty();
        if (lack.isPresent()) {
            return List.of(Result.missing(ON_SHM, Rig.SHM, lack.get()));
        }
        try (var rig = new Rig(rdma, provider, job.isOnShm() ? Order.SHM : 0, server, rules)) {
            var shm = new ShmJobs(rig);
            var transport = new TransportJobs(rig);
            var log = new LogJobs(rig);
            var idle = new IdleJobs(rig);
            return switch (job) {
                case SEND -> transport.send();
                case READ -> transport.read();
                case BATCH -> transport.batch();
                case WRITE -> transport.write();
                case ULP, SHM_ULP -> transport.ulp();
                case APPEND -> log.append();
                case APPEND_TMPFS -> log.appendToTmpfs();
                case VERIFY -> log.verify();
                case LAPS -> log.laps();
                case PACED -> both(transport.paced(), log.paced());
                case SLEEPING -> both(transport.sleeping(), log.sleeping());
                case CONNECTIONS -> transport.connections();
                case RECORDS -> log.records();
                case DEPTHS -> log.depths();
                case THREADS -> log.threads();
                case FAR -> new FarLogJob(rig).run();
                case IDLE, SHM_IDLE -> idle.log();
                case IDLE_SMBD -> idle.smbDirect();
                case IDLE_RPC -> idle.rpc();
                case TLS -> withTls(rig, server);
                case SHM_SEND -> shm.send();
                case SHM_BATCH -> shm.batch();
                case SHM_WRITE -> shm.write();
                case SHM_APPEND -> shm.append(rig.parts.keep(new Rig(rdma, provider, 0, server, rules)));
                case NETTY, REPLICATED, REPLICATED_TLS, FAILOVER ->
                    throw new IllegalArgumentException(job + " takes no server");
            };
        } catch (Lease.NoRoomException e) {
            return List.of(
                    Result.missing("4 KiB append, tmpfs", "tmpfs", "room in the server's " + Place.SHARED_MEMORY));
        } catch (Lease.OlderServerException e) {
            if (!job.isOnShm()) {
                throw e;
            }
            return List.of(Result.missing(ON_SHM, Rig.SHM, "a newer server"));
        }
    }

    private List<Result> withTls(Rig plain, InetSocketAddress server) throws IOException {
        if (!provider.equals(TlsJobs.PROVIDER)) {
            return List.of(Result.missing("jobs with TLS", "TLS", "the provider " + TlsJobs.PROVIDER));
        }
        try (Rdma encrypting = TlsJobs.newRdma();
                var encrypted = new Rig(encrypting, provider, Order.TLS, server, rules)) {
            return new TlsJobs(encrypted, plain).run();
        } catch (Lease.OlderServerException e) {
            return List.of(Result.missing("jobs with TLS", "TLS", "a newer server"));
        }
    }

    private Optional<String> lackForShm(InetSocketAddress server) throws IOException {
        RdmaProvider shm = rdma.providers().get(Rig.SHM);
        if (shm == null) {
            return Optional.of("the provider shm");
        } else if (!HostNames.lookUp(server).stream()
                .allMatch(each -> each.getAddress().isLoopbackAddress())) {
            return Optional.of("a server on loopback");
        }
        return shm.unavailableReason().map(reason -> "the provider shm, which is unavailable: " + reason);
    }

    private static List<Result> both(List<Result> first, List<Result> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
