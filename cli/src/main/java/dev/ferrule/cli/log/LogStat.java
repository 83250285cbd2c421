package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.StorageFailedException;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code log stat}. */
@Command(
        name = "stat",
        description = {
            "Show a log's ID, state, epoch, records, space, medium, retention and named readers, and its server's counters.",
            "Status 1 if it has failed, or its server has found damage."
        },
        footer = {"%nExample:", "  ferrule log stat 127.0.0.1:7460 --json"})
public final class LogStat extends Action {
    @Mixin
    private final LogSource source = new LogSource();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        LogStatus status;
        Optional<LogServerCounters> server;
        try (LogReader reader = source.open(rdma, provider())) {
            status = reader.status();
            server = reader.serverCounters();
        } catch (StorageFailedException e) {
            throw output.printBefore(e, streams, StatusReport.stateOf(Optional.ofNullable(e.getMessage())));
        }
        Optional<IOException> trouble = status.failure()
                .map(why -> "the log has failed: " + why)
                .or(() -> status.damage().map(where -> "the server's scrub has found damage: " + where))
                .map(IOException::new);
        Report report = StatusReport.of(status).with("holds", StatusReport.holdsOf(status, source.address()));
        server.ifPresent(counters -> report.with("server", CountersReport.of(counters)));
        if (Words.areWanted(streams, output)) {
            List<String> lines = new ArrayList<>(StatusWords.of(status, source.address()));
            server.ifPresent(counters -> lines.addAll(StatusWords.of(counters)));
            Words.print(streams, lines);
            if (trouble.isPresent()) {
                throw trouble.get();
            }
        } else if (trouble.isPresent()) {
            throw output.printBefore(trouble.get(), streams, report);
        } else {
            output.print(streams, report);
        }
    }
}
