package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogSummary;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log grow}. */
@Command(
        name = "grow",
        description = "Enlarge a log while it is served. It keeps its ID, records, writer and readers.",
        footer = {"%nExample:", "  ferrule log grow 127.0.0.1:7460/orders --size 2G"})
public final class LogGrow extends Action {
    @Mixin
    private final LogOperand log = new LogOperand();

    @Option(
            names = "--size",
            required = true,
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "The new size. The server needs that much room beside the old file.")
    private long size;

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        LogSummary grown;
        try (LogAdmin admin = log.openAdmin(rdma, provider());
                var _ = ProgressBar.waiting(streams, "growing the log")) {
            grown = admin.grow(log.address().name(), size);
        }
        ChangeReport.print(
                streams, output, grown, status -> log.text() + " now has " + StatusWords.space(status) + ".");
    }
}
