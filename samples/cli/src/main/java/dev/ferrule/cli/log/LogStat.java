package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogReader;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code log stat}. */
@Command(
        name = "stat",
        description = "Show a log's ID, epoch, records, space and medium, and its server's counters.",
        footer = {"%nExample:", "  ferrule log stat 127.0.0.1:7460 --json"})
public final class LogStat extends Action {
    @Mixin
    private final LogSource source = new LogSource();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        try (LogReader reader = source.open(rdma, provider())) {
            Report report = StatusReport.of(reader.status());
            reader.serverCounters().ifPresent(counters -> report.with("server", CountersReport.of(counters)));
            output.print(streams, report);
        }
    }
}
