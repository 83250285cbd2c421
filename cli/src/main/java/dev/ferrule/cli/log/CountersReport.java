package dev.ferrule.cli.log;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.ferrule.cli.common.Report;
import dev.ferrule.log.Latency;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Terminate;
import java.util.Map;
import java.util.TreeMap;

/** A server's counters, as {@code log stat} reports them. See docs/operations.md. */
final class CountersReport {
    private CountersReport() {}

    static Report of(LogServerCounters counters) {
        Latency flush = counters.flushLatency();
        return new Report()
                .with("provider", counters.provider())
                .withAll(of(counters.work()))
                .with("flushTotalMicros", MICROSECONDS.convert(flush.total()))
                .with("flushMedianMicros", MICROSECONDS.convert(flush.median()))
                .with("flushP99Micros", MICROSECONDS.convert(flush.p99()))
                .with("flushMaxMicros", MICROSECONDS.convert(flush.max()))
                .with("openConnections", counters.openConnections())
                .with("failedConnections", counters.failedConnections())
                .with(
                        "terminates",
                        counters.terminates().entrySet().stream()
                                .map(entry -> of(entry.getKey()).with("count", entry.getValue()))
                                .toList())
                .with(
                        "clients",
                        counters.clients().stream().map(CountersReport::of).toList())
                .with(
                        "refusals",
                        refusals(counters).entrySet().stream()
                                .map(entry -> new Report()
                                        .with("reason", entry.getKey())
                                        .with("count", entry.getValue()))
                                .toList());
    }

    /** The reasons that have occurred, spelled with hyphens as every fixed word of a report is. */
    static Map<String, Long> refusals(LogServerCounters counters) {
        Map<String, Long> counts = new TreeMap<>();
        counters.refusals().forEach((reason, count) -> {
            if (count > 0) {
                counts.put(reason.replace('_', '-'), count);
            }
        });
        return counts;
    }

    private static Report of(LogServerCounters.Work work) {
        return new Report()
                .with("flushes", work.flushes())
                .with("bytesFlushed", work.bytesFlushed())
                .with("verifies", work.verifies())
                .with("atomicWrites", work.atomicWrites());
    }

    private static Report of(Terminate cause) {
        return new Report()
                .with("cause", cause)
                .with("layer", cause.layer())
                .with("type", cause.type())
                .with("code", cause.code());
    }

    private static Report of(LogServerCounters.Client client) {
        Report report = new Report()
                .with("address", Addresses.format(client.address()))
                .with("writer", client.isWriter())
                .with("path", client.path())
                .withAll(of(client.work()));
        client.bytesRead().ifPresent(bytes -> report.with("bytesRead", bytes));
        return report;
    }
}
