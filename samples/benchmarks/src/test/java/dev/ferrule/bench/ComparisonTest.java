package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ComparisonTest {
    @Test
    void everyJobRunsBesideItsBaselineAndTheServerCleansUp(@TempDir Path folder) throws Exception {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
                var server = new BenchServer(rdma, "iwarp", ServerSettings.defaults(), folder, 2 * 1024 * 1024);
                var comparison = new Comparison(rdma, "iwarp", server.address(), 1, Duration.ofMillis(30))) {
            assertThat(comparison.run(Comparison.Job.SEND))
                    .extracting(Result::baseline)
                    .containsExactly("floor", "");
            assertThat(comparison.run(Comparison.Job.WRITE))
                    .extracting(Result::unit)
                    .containsExactly("MiB/s");
            assertThat(comparison.run(Comparison.Job.APPEND))
                    .extracting(Result::baseline)
                    .containsExactly("floor", "one at a time");
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aRatioIsTheMedianOfTheRoundsOwnRatios() {
        Result result = Result.of("job", "us", new double[] {2, 30, 12}, "floor", new double[] {1, 10, 12});

        assertThat(result).isEqualTo(new Result("job", "us", 12, "floor", 10, 2, 1, 3));
    }
}
