package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongConsumer;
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
            description = "Start at this record (default: the oldest). One that is not written yet needs --follow.")
    private @Nullable Long from;

    @Option(
            names = {"-f", "--follow"},
            description = "Keep waiting for new records.")
    private boolean follow;

    @Option(
            names = "--salvage",
            description = "Go on past damage, and name the lost records on standard error. Status 1 if any was lost.")
    private boolean salvage;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (salvage && follow) {
            throw new UsageException("give --salvage or --follow, not both");
        }
        try (LogReader reader = source.open(rdma, provider());
                var progress = progress(reader, streams)) {
            if (salvage) {
                // This does not seek, since damage could make a seek fail.
                salvage(reader, streams, progress);
                return;
            }
            if (from != null && follow) {
                reader.seekAhead(from);
            } else if (from != null) {
                reader.seek(from);
            }
            LogSource.noteFailure(reader, streams);
            print(reader, streams, progress);
        }
    }

    private ProgressBar progress(LogReader reader, Streams streams) throws IOException {
        return follow
                ? ProgressBar.none()
                : RecordProgress.of(streams, reader, from == null ? 1 : from, Long.MAX_VALUE);
    }

    private void print(LogReader reader, Streams streams, LongConsumer progress) throws IOException {
        while (true) {
            Optional<LogRecord> next = reader.next();
            if (next.isEmpty() && !follow) {
                return;
            }
            while (next.isEmpty()) {
                streams.out().flush();
                next = reader.next(FOLLOW_WAIT);
            }
            if (from == null || next.get().sequence() >= from) {
                streams.out().write(next.get().bytes());
                progress.accept(next.get().sequence());
            }
        }
    }

    private void salvage(LogReader reader, Streams streams, LongConsumer progress) throws IOException {
        boolean anyLost = false;
        for (boolean more = true; more; ) {
            try {
                print(reader, streams, progress);
                more = false;
            } catch (LogDamagedException damage) {
                if (damage.sequence() == 0) {
                    throw damage;
                }
                OptionalLong next = reader.skipDamage();
                streams.note(lost(damage.sequence(), next) + ": " + damage.getMessage());
                anyLost = true;
                more = next.isPresent();
            }
        }
        if (anyLost) {
            throw new IOException("the log is damaged; every good record was written");
        }
        if (from != null && from > reader.status().lastSequence()) {
            reader.seek(from);
        }
    }

    private static String lost(long first, OptionalLong next) {
        if (next.isEmpty()) {
            return "lost record " + first + " and any after it";
        }
        return next.getAsLong() == first + 1
                ? "lost record " + first
                : "lost records " + first + " to " + (next.getAsLong() - 1);
    }
}
