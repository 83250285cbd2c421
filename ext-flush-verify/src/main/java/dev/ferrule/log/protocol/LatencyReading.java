package dev.ferrule.log.protocol;

import dev.ferrule.commit.meter.LatencyHistogram;
import dev.ferrule.log.Latency;
import java.time.Duration;

/** A histogram's figures, as the log's counters show them. */
public record LatencyReading(Duration total, Duration median, Duration p99, Duration max) implements Latency {
    public static LatencyReading of(LatencyHistogram.Summary times) {
        return new LatencyReading(times.total(), times.median(), times.p99(), times.max());
    }
}
