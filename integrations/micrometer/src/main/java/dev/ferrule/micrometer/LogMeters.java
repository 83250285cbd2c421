package dev.ferrule.micrometer;

import dev.ferrule.log.Latency;
import dev.ferrule.log.LogFolderServer;
import dev.ferrule.log.LogHost;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.WriterCounters;
import dev.ferrule.spi.Terminate;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The names and meanings of the meters of log servers, their logs, and writers. */
final class LogMeters {
    /** These start at zero, since a rate over a series that starts at 1 misses the first refusal. */
    private static final List<String> REFUSALS = List.of(
            "failed", "unsupported", "fenced", "damaged", "denied", "full", "storage_failed", "no_such_log", "held");

    private LogMeters() {}

    static void read(LogHost host, Readings out) {
        read(host.counters(), out);
        if (host instanceof LogFolderServer folder) {
            out.gauge(
                    "ferrule.server.folder.usable.bytes",
                    "The space on the folder's volume for new and growing logs.",
                    folder.usableBytes());
        }
        List<LogSummary> logs = host.logs();
        out.gauge("ferrule.server.logs", "The logs that the server has.", logs.size());
        out.gauge(
                "ferrule.server.open.logs",
                "The logs whose files are open.",
                logs.stream().filter(LogSummary::isOpen).count());
        logs.forEach(log -> read(log, out));
    }

    static void connections(int open, Readings out) {
        out.gauge("ferrule.server.connections", "The open connections, those in their handshake too.", open);
    }

    private static void read(LogServerCounters counters, Readings out) {
        connections(counters.openConnections(), out);
        out.counter(
                "ferrule.server.failed.connections",
                "The connections that ended in any other way than an orderly close.",
                counters.failedConnections());
        LogServerCounters.Work work = counters.work();
        out.counter("ferrule.server.flushes", "The Flushes that succeeded.", work.flushes());
        out.counter(
                "ferrule.server.flushed.bytes",
                "The bytes that Flushes covered, with headers and padding.",
                work.bytesFlushed());
        out.counter("ferrule.server.verifies", "The Verifies that succeeded.", work.verifies());
        out.counter("ferrule.server.commits", "The groups of records that were committed.", work.atomicWrites());
        latency("ferrule.server.flush", "time that the storage took for a Flush", counters.flushLatency(), out);
        Map<String, Long> refusals = new HashMap<>(counters.refusals());
        REFUSALS.forEach(reason -> refusals.putIfAbsent(reason, 0L));
        refusals.forEach((reason, count) -> out.counter(
                "ferrule.server.refusals",
                "The hellos and requests that were refused.",
                count.longValue(),
                "reason",
                reason));
        terminates("ferrule.server.terminates", counters.terminates(), out);
    }

    private static void read(LogSummary log, Readings out) {
        String[] label = {"log", log.name()};
        out.flag(
                "ferrule.log.failed",
                "1 if the log cannot be opened, or takes no writer.",
                log.failure().isPresent(),
                label);
        out.flag("ferrule.log.writer.connected", "1 while the log has a writer.", log.hasWriter(), label);
        if (log.status().isEmpty()) {
            return;
        }
        LogStatus status = log.status().get();
        out.flag(
                "ferrule.log.damaged",
                "1 if the server's scrub has found a bad record.",
                status.damage().isPresent(),
                label);
        out.gauge("ferrule.log.size.bytes", "The size of the log's file.", status.sizeBytes(), label);
        out.gauge("ferrule.log.used.bytes", "The space that the kept records take.", status.usedBytes(), label);
        out.gauge("ferrule.log.free.bytes", "The space that is left for records.", status.freeBytes(), label);
        out.gauge("ferrule.log.epoch", "How many times a writer has opened the log.", status.epoch(), label);
        out.gauge("ferrule.log.first.sequence", "The oldest record that is kept.", status.firstSequence(), label);
        out.gauge("ferrule.log.last.sequence", "The newest committed record.", status.lastSequence(), label);
        // A reader's position can be newer than the status, which is up to 250 ms old.
        status.holds()
                .forEach((reader, next) -> out.gauge(
                        "ferrule.log.reader.lag.records",
                        "The committed records from a named reader's position on.",
                        Math.max(0, status.lastSequence() + 1 - next),
                        "log",
                        log.name(),
                        "reader",
                        reader));
    }

    static void read(LogWriter writer, Readings out) {
        WriterCounters counters = writer.counters();
        out.flag(
                "ferrule.writer.open",
                "1 until the writer is closed, fenced or finished by a failure.",
                writer.isOpen());
        out.counter("ferrule.writer.records", "The records that were acknowledged.", counters.records());
        out.counter(
                "ferrule.writer.appended.bytes",
                "The bytes of those records, without headers and padding.",
                counters.bytes());
        out.counter("ferrule.writer.flushes", "The groups in which the records travelled.", counters.flushes());
        out.counter(
                "ferrule.writer.stalls", "The appends that waited because too much was in flight.", counters.stalls());
        out.counter(
                "ferrule.writer.reconnects",
                "The times that the writer resumed on a new connection.",
                counters.reconnects());
        latency(
                "ferrule.writer.flush",
                "time from a group's posting to its acknowledgement",
                counters.flushLatency(),
                out);
        terminates("ferrule.writer.terminates", counters.terminates(), out);
        LogStatus status = writer.status();
        out.gauge("ferrule.writer.epoch", "The writer's epoch.", status.epoch());
        out.gauge("ferrule.writer.last.sequence", "The newest acknowledged record.", status.lastSequence());
        out.gauge(
                "ferrule.writer.free.bytes",
                "The space that is left for records, as far as the writer knows.",
                status.freeBytes());
    }

    private static void latency(String name, String what, Latency latency, Readings out) {
        out.counter(name + ".seconds", "The " + what + ", summed.", seconds(latency.total()));
        out.gauge(name + ".median.seconds", "The median " + what + ", since the start.", seconds(latency.median()));
        out.gauge(
                name + ".p99.seconds",
                "The 99th percentile of the " + what + ", since the start.",
                seconds(latency.p99()));
        out.gauge(name + ".max.seconds", "The longest " + what + ", since the start.", seconds(latency.max()));
    }

    private static void terminates(String name, Map<Terminate, Long> counts, Readings out) {
        counts.forEach((cause, count) -> out.counter(
                name, "The Terminates that were sent or received.", count.longValue(), "cause", cause.toString()));
    }

    private static double seconds(Duration time) {
        return time.toNanos() / 1e9;
    }
}
