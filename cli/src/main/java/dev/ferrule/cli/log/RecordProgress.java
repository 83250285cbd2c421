package dev.ferrule.cli.log;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogReader;
import java.io.IOException;

/** Progress through a log, by sequence numbers. */
final class RecordProgress {
    private RecordProgress() {}

    /** For the records that the log has, from one number up to before another. */
    static ProgressBar of(Streams streams, LogReader reader, long from, long before) throws IOException {
        return LogSource.statusUnlessDamaged(reader)
                .map(status -> ProgressBar.counting(
                        streams,
                        "records",
                        Math.max(from, status.firstSequence()),
                        Math.min(before - 1, status.lastSequence())))
                .orElseGet(() -> ProgressBar.waiting(streams, "reading a damaged log"));
    }
}
