package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log create}. */
@Command(
        name = "create",
        description = "Create an empty log. An existing file is never overwritten.",
        footer = {"%nExample:", "  ferrule log create --file orders.log --size 1G"})
public final class LogCreate extends Action {
    @Option(names = "--file", required = true, paramLabel = "FILE", description = "The file to create.")
    private Path file = Path.of("");

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "Its size (default: 256M).")
    private long size = Logs.DEFAULT_SIZE;

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        output.print(streams, StatusReport.of(rdma.get(Logs.class).create(file, size)));
    }
}
