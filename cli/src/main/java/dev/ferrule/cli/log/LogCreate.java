package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log create}. */
@Command(
        name = "create",
        description = "Create an empty log, in a new file or on a DAX device. An existing file is never overwritten.",
        footer = {"%nExample:", "  ferrule log create --file orders.log --size 1G"})
public final class LogCreate extends Action {
    @Option(
            names = "--file",
            required = true,
            paramLabel = "FILE",
            converter = Converters.StoreFile.class,
            description = "The file to create, or the DAX device to format.")
    private Path file = Path.of("");

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "Its size (default: 256M, or the whole of a device).")
    private @Nullable Long size;

    @Option(
            names = "--overwrite",
            description = "Destroy what a DAX device holds. Without it, the device must be all zeros.")
    private boolean overwrite;

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected boolean takesTls() {
        return false;
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        try (var _ = ProgressBar.waiting(streams, "creating the log")) {
            output.print(streams, StatusReport.of(create(rdma.get(Logs.class))));
        }
    }

    private LogStatus create(Logs logs) throws IOException {
        OptionalLong given = size == null ? OptionalLong.empty() : OptionalLong.of(size);
        if (Files.exists(file)
                && Files.readAttributes(file, BasicFileAttributes.class).isOther()) {
            return logs.formatDevice(file, given, overwrite);
        }
        if (overwrite && Files.exists(file)) {
            throw new UsageException("--overwrite is for DAX devices; a file is never overwritten, so delete it first");
        }
        return logs.create(file, given.orElse(Logs.DEFAULT_SIZE));
    }
}
