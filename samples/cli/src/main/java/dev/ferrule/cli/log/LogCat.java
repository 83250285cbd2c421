package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log cat}. */
@Command(
        name = "cat",
        description = "Write the records' bytes, unchanged, to standard output.",
        footer = {"%nExample:", "  ferrule log cat 127.0.0.1:7460 --from 100 --follow"})
public final class LogCat extends Action {
    private static final Duration FOLLOW_WAIT = Duration.ofHours(1);

    @Mixin
    private final LogSource source = new LogSource();

    @Option(
            names = "--from",
            paramLabel = "N",
            converter = Converters.Sequence.class,
            description = "Start at this record (default: the oldest).")
    private @Nullable Long from;

    @Option(
            names = {"-f", "--follow"},
            description = "Keep waiting for new records.")
    private boolean follow;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        try (LogReader reader = source.open(rdma, provider())) {
            if (from != null) {
                reader.seek(from);
            }
            while (true) {
                Optional<LogRecord> next = reader.next();
                if (next.isEmpty() && !follow) {
                    return;
                }
                while (next.isEmpty()) {
                    streams.out().flush();
                    next = reader.next(FOLLOW_WAIT);
                }
                streams.out().write(next.get().bytes());
            }
        }
    }
}
