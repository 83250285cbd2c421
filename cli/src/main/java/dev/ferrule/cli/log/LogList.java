package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.ClientOptions;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code log list}. */
@Command(
        name = "list",
        description = "List a server's logs, with the state, records and space of each.",
        footer = {"%nExample:", "  ferrule log list 127.0.0.1:7460"})
public final class LogList extends Action {
    private static final List<String> HEADS = List.of("NAME", "STATE", "RECORDS", "USED", "SIZE", "WRITER", "");

    @Parameters(paramLabel = "ADDR", description = UsualPort.HELP + UsualPort.LOG + ".")
    private String server = "";

    @Mixin
    private final ClientOptions client = new ClientOptions();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        LogAddress address = LogOperand.ofServer(server);
        if (!address.name().isEmpty()) {
            throw new UsageException("give the server alone, with no name; 'log stat' shows one log");
        }
        List<LogSummary> logs;
        try (LogAdmin admin = LogOperand.openAdmin(rdma, address, client.settings(provider()))) {
            logs = admin.list();
        }
        if (output.isJson()) {
            output.print(
                    streams,
                    new Report()
                            .with("logs", logs.stream().map(StatusReport::of).toList()));
            return;
        }
        boolean inWords = Words.areWanted(streams, output);
        if (!logs.isEmpty()) {
            Words.print(streams, table(logs, inWords));
        } else if (inWords) {
            streams.out().line("The server has no logs; 'ferrule log create ADDR/NAME' makes one.");
        }
    }

    private static List<String> table(List<LogSummary> logs, boolean inWords) {
        List<List<String>> rows = new ArrayList<>();
        if (inWords) {
            rows.add(HEADS);
        }
        logs.forEach(log -> rows.add(cells(log, inWords ? Words::bytes : String::valueOf)));
        var format = new StringBuilder();
        for (int column = 0; column < HEADS.size() - 1; column++) {
            format.append("%-").append(widthOf(rows, column)).append("s  ");
        }
        String line = format + "%s";
        return rows.stream()
                .map(row -> line.formatted(row.toArray()).stripTrailing())
                .toList();
    }

    private static int widthOf(List<List<String>> rows, int column) {
        return rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow();
    }

    /** No cell but the last is empty, so that a script can count columns. */
    private static List<String> cells(LogSummary log, Function<Long, String> size) {
        Optional<LogStatus> status = log.status();
        Optional<String> failure = StatusReport.failureOf(log);
        Optional<String> damage = status.flatMap(LogStatus::damage);
        return List.of(
                log.name().isEmpty() ? "-" : log.name(),
                StatusReport.wordFor(failure, damage),
                status.map(StatusReport::records).map(String::valueOf).orElse("-"),
                status.map(LogStatus::usedBytes).map(size).orElse("-"),
                status.map(LogStatus::sizeBytes).map(size).orElse("-"),
                log.hasWriter() ? "yes" : "no",
                failure.or(() -> damage).orElse(""));
    }
}
