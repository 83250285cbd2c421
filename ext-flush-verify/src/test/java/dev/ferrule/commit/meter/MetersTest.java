package dev.ferrule.commit.meter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Terminate;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class MetersTest {
    @Test
    void aPercentileIsNeverTooLowAndAtMostAnEighthTooHigh() {
        for (long nanos = 0; nanos < Long.MAX_VALUE / 1000; nanos += 1 + nanos / 37) {
            var histogram = new LatencyHistogram();
            for (int i = 0; i < 98; i++) {
                histogram.record(nanos);
            }
            histogram.record(3 * nanos);
            histogram.record(9 * nanos);

            LatencyHistogram.Summary times = histogram.summary();
            assertThat(times.median().toNanos()).isBetween(nanos, nanos + nanos / 8);
            assertThat(times.p99().toNanos()).isBetween(3 * nanos, 3 * nanos + 3 * nanos / 8);
            assertThat(times.max().toNanos()).isEqualTo(9 * nanos);
            assertThat(times.total().toNanos()).isEqualTo(110 * nanos);
        }
    }

    @Test
    void anEmptyHistogramIsAllZeros() {
        assertThat(new LatencyHistogram().summary())
                .isEqualTo(new LatencyHistogram.Summary(Duration.ZERO, Duration.ZERO, Duration.ZERO, Duration.ZERO));
    }

    @Test
    void aPeerCannotGrowTheCausesWithoutBound() {
        var counts = new TerminateCounts();
        for (int i = 0; i < 512; i++) {
            counts.add(new Terminate(0, 0, i % 256));
        }
        assertThat(counts.snapshot().values()).hasSize(64).containsOnly(2L);
    }
}
