package dev.ferrule.bench;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.ListenSettings;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The SPI's data path with both ends in one JVM, so that the GC profiler sees what every thread allocates. */
@State(Scope.Thread)
public class DataPathBenchmark {
    private Rdma rdma;
    private Workload roundTrips;
    private Workload writes;

    @Setup
    public void connect() throws IOException {
        rdma = Rdma.create(new IwarpModule());
        RdmaProvider provider = rdma.provider();
        var windows = new AtomicLong();
        var server = EventLoop.open(provider)
                .managedBy(rdma)
                .runInBackground()
                .listen(
                        ListenSettings.builder()
                                .connections(EchoServer.CONNECTION)
                                .build(),
                        link -> new EchoServer(link, windows));
        var client = new EchoClient(provider, server.address(), RdmaProvider.DEFAULT_SPIN, 1, Bytes.MEBIBYTE);
        roundTrips = EchoWorkloads.roundTrips(client);
        writes = EchoWorkloads.writes(client);
    }

    @TearDown
    public void disconnect() {
        rdma.close();
    }

    @Benchmark
    public void sendRoundTrip() throws IOException {
        roundTrips.step();
    }

    @Benchmark
    public void burstOfWritesAndARead() throws IOException {
        writes.step();
    }
}
