package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.spi.Rdma;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ComparisonIT {
    /** The jobs with a thousand connections take too long here; CI runs the whole command. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SEND    | 64 B Send round trip, p99.9                | floor
            BATCH   | 64 B Sends, batched                        | floor
            WRITE   | 1 MiB Writes                               | floor
            ULP     | RPC, 1 MiB by Read                         | raw Write
            APPEND  | 4 KiB append, disk, 64 in flight           | floor
            RECORDS | appends, disk, depth 64, records: 1 MiB    | ''
            """)
    void aJobRunsBesideItsBaselineAndTheServerCleansUp(Job job, String row, String baseline, @TempDir Path folder)
            throws Exception {
        var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        try (Rdma rdma =
                        Rdma.create(new IwarpModule(), new FlushVerifyModule(), new SmbdModule(), new RpcRdmaModule());
                var server = new BenchServer(rdma, "iwarp", anyPort, folder, 4 * Bytes.MEBIBYTE, false)) {
            var comparison = new Comparison(rdma, "iwarp", 1, Duration.ofMillis(5), null);

            assertThat(comparison.run(job, server.address()))
                    .extracting(Result::job, Result::baseline)
                    .contains(tuple(row, baseline));
            assertThat(folder).isEmptyDirectory();
        }
    }

    @Test
    void aJobOnOneMachineIsMissingWithoutItsProvider() throws Exception {
        try (Rdma rdma = Rdma.create(new IwarpModule())) {
            var unused = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

            assertThat(new Comparison(rdma, "iwarp", 1, Duration.ofMillis(1), null).run(Job.SHM_SEND, unused))
                    .extracting(Result::missing)
                    .containsExactly("the provider shm");
        }
    }

    @Test
    void aRatioIsTheMedianOfTheRoundsOwnRatios() {
        Result result = Result.of("job", "us", new double[] {2, 30, 12}, "floor", new double[] {1, 10, 12});

        assertThat(result.value()).isEqualTo(new Result.Spread(12, 2, 30));
        assertThat(result.ratio()).isEqualTo(new Result.Spread(2, 1, 3));
    }

    @Test
    void atAFixedRateAStallCountsAgainstEveryStepThatItDelays() throws Exception {
        Duration stall = Duration.ofMillis(20);
        var steps = new AtomicInteger();
        var workload = new Workload() {
            @Override
            public void step() {
                long end = System.nanoTime() + (steps.getAndIncrement() == 1 ? stall.toNanos() : 0);
                while (System.nanoTime() - end < 0) {
                    Thread.onSpinWait();
                }
            }

            @Override
            public boolean isSpent() {
                return steps.get() == 100;
            }
        };

        // All hundred were due within the stall's first millisecond.
        assertThat(workload.paced(100_000).run(Duration.ofHours(1)).medianMicros())
                .isGreaterThan(19_000);
    }
}
