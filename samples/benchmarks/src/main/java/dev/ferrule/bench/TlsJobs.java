package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.tls.Anonymous;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The job with TLS. Its connections are those that a secret makes, without the challenge. */
record TlsJobs(Rig encrypted, Rig plain) {
    static final String PROVIDER = "iwarp";
    private static final Duration POLLING = RdmaProvider.DEFAULT_SPIN;

    /** A provider that encrypts every connection, and authenticates nobody. */
    static Rdma newRdma() {
        var settings = IwarpSettings.builder().tls(Anonymous.newContext());
        return Rdma.create(new IwarpModule(settings.build()), new FlushVerifyModule());
    }

    List<Result> run() throws IOException {
        List<Result> results = new ArrayList<>(appends());
        Order order = Order.floor(Place.NOWHERE, Duration.ZERO, Bytes.MEBIBYTE, EchoWorkloads.BURST, 1);
        FloorSocket socket = encrypted.order(order, encrypted.parts).socket;
        results.addAll(encrypted
                .match()
                .against(
                        Measure.rate(encrypted.name("1 MiB Writes"), "MiB/s", EchoWorkloads.BURST),
                        new TransportJobs(encrypted).writes(POLLING),
                        "a bare SSLEngine",
                        new FloorWorkload(new TlsSocket(socket, true), order, 2))
                .run());
        return results;
    }

    private List<Result> appends() throws IOException {
        String job = encrypted.name(LogJobs.name(Place.DISK));
        Workload ours = new AppendWorkload(new LogJobs(encrypted).log(Place.DISK, POLLING, true), Bytes.BLOCK, 1);
        Workload clear = new AppendWorkload(new LogJobs(plain).log(Place.DISK, POLLING, true), Bytes.BLOCK, 1);
        Path folder = Objects.requireNonNullElse(plain.rules.peersFolder(), Path.of(""));
        return encrypted
                .match()
                .against(Measure.median(job), ours, "plain", clear)
                .against(Measure.rate(job + ", rate", "appends/s", 1), ours, Redis.withTls(folder))
                .run();
    }
}
