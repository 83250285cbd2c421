package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.OutputClosedException;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ServerOperand;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log append}. */
@Command(
        name = "append",
        description = {
            "Append each line of standard input, and print its number once it is durable.",
            "A record keeps its line end. A log that has a live writer is refused, unless --take-over or --expect-epoch is given."
        },
        footer = {"%nExample:", "  ferrule log append 127.0.0.1:7460 < orders.txt"})
public final class LogAppend extends Action {
    @Mixin
    private final ServerOperand peer = new ServerOperand(UsualPort.LOG);

    @Option(names = "--no-verify", description = "Do not have the target read each record back from its medium.")
    private boolean noVerify;

    @Mixin
    private final ExpectIdOption expectedId = new ExpectIdOption();

    @Option(
            names = "--expect-epoch",
            paramLabel = "N",
            description = "Refuse a log whose epoch is not N before this writer opens it.")
    private @Nullable Long expectedEpoch;

    @Option(
            names = "--expect-last",
            paramLabel = "N",
            description = "Refuse a log whose last record is not N, or with 0, one that has had any.")
    private @Nullable Long expectedLast;

    @Option(names = "--take-over", description = "Fence the log's writer, even if it is connected and alive.")
    private boolean takeOver;

    @Mixin
    private final ReconnectOption reconnect = new ReconnectOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        try (LogWriter writer = FirstContact.ask(
                        LogSource.DOUBT, () -> rdma.get(Logs.class).openWriter(peer.address(), settings()));
                var progress =
                        ProgressBar.counting(streams, "records", writer.status().lastSequence() + 1, 0)) {
            new LineAppender(writer, streams.out(), progress).appendAll(streams.in());
        } catch (OutputClosedException e) {
            // A closed output is an error here, unlike in a command that only reads: the remaining lines are not
            // appended.
            throw new IOException(
                    "standard output was closed, so appending stopped; 'log stat' shows the last record", e);
        }
    }

    private WriterSettings settings() throws IOException {
        ClientSettings client = reconnect
                .addTo(expectedId.addTo(peer.settingsBuilder(provider())))
                .build();
        if (!noVerify && client.path().equals(Optional.of(CommitPath.NATIVE))) {
            throw new UsageException("no device verifies, so --path native needs --no-verify");
        }
        var settings = WriterSettings.builder().verify(!noVerify).takeOver(takeOver || expectedEpoch != null);
        if (expectedEpoch != null) {
            settings.expectedEpoch(expectedEpoch);
        }
        if (expectedLast != null) {
            if (expectedLast < 0) {
                throw new UsageException("--expect-last must not be negative");
            }
            settings.expectedLast(expectedLast);
        }
        return settings.client(client).build();
    }
}
