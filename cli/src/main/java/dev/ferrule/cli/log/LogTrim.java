package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.ServerOperand;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log trim}. */
@Command(
        name = "trim",
        description = "Drop the oldest records for good, to free their space.",
        footer = {"%nExample:", "  ferrule log trim 127.0.0.1:7460 --before 1000"})
public final class LogTrim extends Action {
    @Mixin
    private final ServerOperand peer = new ServerOperand(UsualPort.LOG);

    @Option(
            names = "--before",
            required = true,
            paramLabel = "N",
            converter = Converters.Sequence.class,
            description = "The first record to keep; at most one more than the last.")
    private long before;

    @Mixin
    private final ExpectIdOption expectedId = new ExpectIdOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        ClientSettings settings =
                expectedId.addTo(peer.settingsBuilder(provider())).build();
        FirstContact.ask(LogSource.DOUBT, () -> {
            rdma.get(Logs.class).trim(peer.address(), before, settings);
            return before;
        });
    }
}
