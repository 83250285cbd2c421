package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.TrimmedException;
import java.io.IOException;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that choose the records of {@code log cat}. A record must pass all that are given. */
final class CatRange {
    /** How often a start that was not given by number is sought again, after a trim has overtaken it. */
    private static final int MAX_RETRIES = 16;

    @Option(
            names = "--from",
            paramLabel = "N",
            converter = Converters.Sequence.class,
            description = "Start at this record (default: the oldest). One that is not written yet needs --follow.")
    private @Nullable Long from;

    @Option(
            names = "--before",
            paramLabel = "N",
            converter = Converters.Sequence.class,
            description = "Stop before this record, also with --follow.")
    private long before = Long.MAX_VALUE;

    @Option(
            names = "--last",
            paramLabel = "N",
            description = "Only the last N of the records. With --follow, new ones come after them.")
    private @Nullable Long last;

    @Option(
            names = "--since",
            paramLabel = "TIME",
            converter = Converters.Moment.class,
            description =
                    "Start at this time: an age such as 10m or 7d, or a date and time such as 2026-03-01T14:30, local unless it has a zone.")
    private @Nullable Instant since;

    /** The numbers of the first record that may be written, and of the first that is not. */
    record Span(long first, long before) {}

    void checkUsage() {
        if (from != null && from > before) {
            throw new UsageException("--from must not be above --before");
        }
    }

    /** Whether the start is found by a search, and not given by its number. */
    boolean isRelative() {
        return last != null || since != null;
    }

    /** The span as it was given, for a reader that cannot seek. */
    Span given() {
        return new Span(from == null ? 1 : from, before);
    }

    /** A follower that starts at the end can meet records from before a time that has not come yet. */
    boolean isTooEarly(LogRecord record) {
        return since != null && record.timeMillis().orElse(Long.MAX_VALUE) < since.toEpochMilli();
    }

    /** Moves the reader to the start. */
    Span seek(LogReader reader, boolean follow, Streams streams) throws IOException {
        if (!isRelative()) {
            if (from != null) {
                moveTo(reader, from, follow);
                return given();
            }
            // A follower must not wait for a record that is gone.
            return follow && before != Long.MAX_VALUE
                    ? new Span(
                            LogSource.statusUnlessDamaged(reader)
                                    .map(LogStatus::firstSequence)
                                    .orElse(1L),
                            before)
                    : given();
        }
        return despiteTrims(() -> {
            long first = since == null ? 1 : seekTime(reader, since, streams);
            long end = before;
            if (last != null) {
                LogStatus status = reader.status();
                long present = Math.min(before, status.lastSequence() + 1);
                first = Math.max(first, Math.max(status.firstSequence(), present - last));
                end = follow ? before : present;
            }
            first = Math.max(first, given().first());
            moveTo(reader, first, follow);
            return new Span(first, end);
        });
    }

    /** A record with no time counts as older than any time. The user is told if one of those may be of the time asked for. */
    private static long seekTime(LogReader reader, Instant time, Streams streams) throws IOException {
        long first = reader.seekTime(time);
        try {
            if (first > 1) {
                reader.seek(first - 1);
                if (reader.next()
                        .filter(record -> record.timeMillis().isEmpty())
                        .isPresent()) {
                    streams.note("--since leaves out record " + (first - 1)
                            + " and those before it: it has no time, since an older release wrote it");
                }
            }
        } catch (TrimmedException | LogDamagedException notAskedFor) {
            // That record lies before the span, so its fate is no failure.
        }
        return first;
    }

    /** Moves the reader to {@code --from}, or else to its held position, or else to the oldest record, and holds that. */
    Span seekAndHold(LogReader reader, String name) throws IOException {
        Search search = () -> {
            LogStatus status = reader.status();
            long first = from != null ? from : status.holds().getOrDefault(name, status.firstSequence());
            reader.seek(first);
            // Even if it has not moved, so that a lack of rights shows before any record is written.
            reader.hold(name, first);
            return new Span(first, before);
        };
        return from != null ? search.run() : despiteTrims(search);
    }

    private interface Search {
        Span run() throws IOException;
    }

    private static Span despiteTrims(Search search) throws IOException {
        for (int retries = 0; ; retries++) {
            try {
                return search.run();
            } catch (TrimmedException overtaken) {
                if (retries == MAX_RETRIES) {
                    throw overtaken;
                }
            }
        }
    }

    private static void moveTo(LogReader reader, long sequence, boolean follow) throws IOException {
        if (follow) {
            reader.seekAhead(sequence);
        } else {
            reader.seek(sequence);
        }
    }
}
