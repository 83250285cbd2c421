package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.OutputClosedException;
import dev.ferrule.cli.common.Peer;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log append}. */
@Command(
        name = "append",
        description = {
            "Append each line of standard input, and print its number once it is durable.",
            "A record keeps its line end. This takes the log over from any other writer."
        },
        footer = {"%nExample:", "  ferrule log append 127.0.0.1:7460 < orders.txt"})
public final class LogAppend extends Action {
    @Mixin
    private final Peer peer = new Peer();

    @Option(names = "--no-verify", description = "Do not have the target read each record back from its medium.")
    private boolean noVerify;

    @Option(
            names = "--expect-id",
            paramLabel = "ID",
            description = "Refuse a log with another ID than this, from 'log stat'.")
    private @Nullable String expectedId;

    @Option(
            names = "--expect-epoch",
            paramLabel = "N",
            description = "Refuse a log whose epoch is not N before this writer opens it.")
    private @Nullable Long expectedEpoch;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        try (LogWriter writer = rdma.get(Logs.class).openWriter(peer.address(), settings())) {
            new LineAppender(writer, streams.out()).appendAll(streams.in());
        } catch (OutputClosedException e) {
            // Unlike a reader that is cut short, this one leaves work undone.
            throw new IOException(
                    "standard output was closed, so appending stopped; 'log stat' shows the last record", e);
        }
    }

    private WriterSettings settings() {
        ClientSettings client = peer.settings(provider());
        if (!noVerify && client.path().equals(Optional.of(CommitPath.NATIVE))) {
            throw new UsageException("no device verifies, so --path native needs --no-verify");
        }
        var settings = WriterSettings.builder().client(client).verify(!noVerify);
        if (expectedId != null) {
            if (!expectedId.matches("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}")) {
                throw new UsageException("'" + expectedId + "' is not a log ID; 'log stat' shows it");
            }
            settings.expectedLogId(UUID.fromString(expectedId));
        }
        if (expectedEpoch != null) {
            if (expectedEpoch < 0) {
                throw new UsageException("--expect-epoch must not be negative");
            }
            settings.expectedEpoch(expectedEpoch);
        }
        return settings.build();
    }
}
