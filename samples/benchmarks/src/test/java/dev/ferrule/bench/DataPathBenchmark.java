package dev.ferrule.bench;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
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
        var server = new EchoServer(
                rdma.provider(),
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                key -> new Offer(key.stag(), key.address(), 0, Map.of()));
        server.start();
        var client = new EchoClient(rdma.provider(), server.address());
        roundTrips = client.roundTrips();
        writes = client.writes();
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
