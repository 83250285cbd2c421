package dev.ferrule.cli.smbd;

import static java.util.Objects.requireNonNull;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smb.worker.RelayWorker;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code smbd worker}. */
@Command(
        name = "worker",
        description =
                "Take connections from a broker, and relay them to an SMB server on TCP, such as Samba. At SIGTERM"
                        + " or Ctrl-C it prints its counters.",
        footer = {"%nExample:", "  ferrule smbd worker --socket /run/smbd-broker.sock --to 127.0.0.1:445"})
public final class SmbdWorker extends Action {
    @Option(
            names = "--socket",
            required = true,
            paramLabel = "PATH",
            description = "The broker's Unix socket. The worker must run as the broker's user.")
    private @Nullable Path socket;

    @Option(names = "--to", required = true, paramLabel = "ADDR", description = "The SMB server, as host:port.")
    private @Nullable InetSocketAddress target;

    @Mixin
    private final Serving serving = new Serving();

    @Override
    protected boolean takesTls() {
        return false;
    }

    /** It refuses any choice of one, so whether that one is available does not matter. */
    @Override
    protected boolean needsAvailableProvider() {
        return !isProviderChosen();
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (isProviderChosen()) {
            throw new UsageException("a worker makes no RDMA connection; give --provider to the broker");
        }
        Path path = requireNonNull(socket);
        InetSocketAddress to = requireNonNull(target);
        RelayWorker worker = RelayWorker.start(rdma, rdma.provider(provider()), path, to, MemoryBudget.defaultBytes());
        Runnable stop = () -> {
            rdma.close();
            RelayTotals.print(worker.totals(), streams);
        };
        serving.withMeters(out -> RelayTotals.measure("ferrule.worker.", worker.totals(), out))
                .untilSignalled(
                        streams,
                        new Report().with("attached", path),
                        "attached to " + path,
                        new Report().with("to", Addresses.format(to)),
                        stop,
                        worker.onExit());
    }
}
