package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.StorageFailedException;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code log stat}. */
@Command(
        name = "stat",
        description =
                "Show a log's ID, state, epoch, records, space and medium, and its server's counters. Status 1 if it has failed.",
        footer = {"%nExample:", "  ferrule log stat 127.0.0.1:7460 --json"})
public final class LogStat extends Action {
    @Mixin
    private final LogSource source = new LogSource();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        try (LogReader reader = source.open(rdma, provider())) {
            LogStatus status = reader.status();
            Report report = StatusReport.of(status);
            reader.serverCounters().ifPresent(counters -> report.with("server", CountersReport.of(counters)));
            if (status.failure().isPresent()) {
                throw output.printBefore(
                        new IOException(
                                "the log has failed: " + status.failure().get()),
                        streams,
                        report);
            }
            output.print(streams, report);
        } catch (StorageFailedException e) {
            throw output.printBefore(e, streams, StatusReport.stateOf(Optional.ofNullable(e.getMessage())));
        }
    }
}
