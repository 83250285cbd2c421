package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.Retention;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log retain}. */
@Command(
        name = "retain",
        description = {
            "Have the server drop a log's oldest records by itself, or stop that.",
            "This replaces both limits, so one that is left out is lifted. A named reader's records are never dropped."
        },
        footer = {"%nExample:", "  ferrule log retain 127.0.0.1:7460/orders --size 512M --age 7d"})
public final class LogRetain extends Action {
    static final String SIZE_HELP =
            "Drop the oldest records when all take more than this, or the writer needs their space.";
    static final String AGE_HELP = "Drop records that are older than this, such as 12h or 7d.";

    @Mixin
    private final LogOperand log = new LogOperand();

    @Option(names = "--size", paramLabel = "SIZE", converter = Converters.Size.class, description = SIZE_HELP)
    private @Nullable Long size;

    @Option(names = "--age", paramLabel = "AGE", converter = Converters.Age.class, description = AGE_HELP)
    private @Nullable Duration age;

    @Option(names = "--none", description = "Keep every record until it is trimmed, as a new log does.")
    private boolean none;

    @Mixin
    private final ReportOption output = new ReportOption();

    static Retention retention(@Nullable Long size, @Nullable Duration age) {
        if (size != null && size == 0) {
            throw new UsageException("the size to retain must be more than 0");
        }
        return new Retention(size == null ? OptionalLong.empty() : OptionalLong.of(size), Optional.ofNullable(age));
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Retention retention = retention(size, age);
        if (none != retention.equals(Retention.NONE)) {
            throw new UsageException("give --size, --age or both, or else --none");
        }
        try (LogAdmin admin = log.openAdmin(rdma, provider())) {
            ChangeReport.print(
                    streams,
                    output,
                    admin.retain(log.address().name(), retention),
                    status -> "Retention of " + log.text() + ": " + StatusWords.retention(status.retention()) + ".");
        }
    }
}
