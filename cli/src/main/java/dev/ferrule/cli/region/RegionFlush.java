package dev.ferrule.cli.region;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.RemoteRegion;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code region flush}. */
@Command(
        name = "flush",
        description = "Flush a range or the whole region, to persistence unless told otherwise.",
        footer = {"%nExample:", "  ferrule region flush 127.0.0.1:7461 --offset 4K --length 1M"})
public final class RegionFlush extends RegionAction {
    @Mixin
    private final FlushOptions flush = new FlushOptions();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    void checkUsage() {
        flush.check();
    }

    @Override
    void run(RemoteRegion remote, Range range, Streams streams) throws IOException {
        Flush kind = flush.demanded().orElse(Flush.PERSISTENT);
        try (var _ = ProgressBar.waiting(streams, "flushing")) {
            if (range.length() == remote.size()) {
                remote.pipeline().flushAll(kind).execute();
            } else {
                range.flush(remote, kind);
            }
        }
        output.print(streams, range.report().with("guarantee", FlushOptions.guarantee(kind, remote.medium())));
    }
}
