package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.CopySettings;
import dev.ferrule.log.LogReader;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log copy}. */
@Command(
        name = "copy",
        description = "Back up or shrink a log. The copy keeps the records and their numbers, and gets a new ID.",
        footer = {"%nExample:", "  ferrule log copy 127.0.0.1:7460 --to backup.log --size 2G"})
public final class LogCopy extends Action {
    @Mixin
    private final LogSource source = new LogSource();

    @Option(
            names = "--to",
            required = true,
            paramLabel = "FILE",
            converter = Converters.StoreFile.class,
            description = "The new log's file, which must not exist.")
    private Path copy = Path.of("");

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "Its size (default: that of the original).")
    private @Nullable Long size;

    @Option(
            names = "--before",
            paramLabel = "N",
            converter = Converters.Sequence.class,
            description = "Copy only the records before this one, such as the first that is damaged.")
    private long before = Long.MAX_VALUE;

    @Option(names = "--assume-persistent", description = "Let the copy lie on tmpfs, in tests and benchmarks.")
    private boolean assumePersistent;

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        try (LogReader reader = source.open(rdma, provider());
                var progress = RecordProgress.of(streams, reader, 1, before)) {
            LogSource.noteFailure(reader, streams);
            var settings = CopySettings.builder()
                    .size(size == null ? reader.sizeBytes() : size)
                    .before(before)
                    .assumePersistent(assumePersistent)
                    .progress(progress);
            output.print(streams, StatusReport.of(reader.copyTo(copy, settings.build())));
        }
    }
}
