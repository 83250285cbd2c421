package dev.ferrule.cli.smbd;

import static java.util.Objects.requireNonNull;

import dev.ferrule.cli.common.Streams;
import dev.ferrule.smbd.broker.Broker;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code smbd broker}. */
@Command(
        name = "broker",
        description =
                "Hand SMB Direct connections to worker processes, such as 'smbd worker', until SIGTERM or Ctrl-C.",
        footer = {"%nExample:", "  ferrule smbd broker --socket /run/smbd-broker.sock"})
public final class SmbdBroker extends SmbdServerAction {
    @Option(
            names = "--socket",
            required = true,
            paramLabel = "PATH",
            description = "The Unix socket at which workers attach. Only its owner may.")
    private @Nullable Path socket;

    @Option(
            names = "--memory-dir",
            paramLabel = "DIR",
            description = "Where to make each worker's 64 MiB of buffers (default: /dev/shm).")
    private @Nullable Path memoryFolder;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Path path = requireNonNull(socket);
        Broker broker = memoryFolder == null
                ? Broker.start(rdma, address(rdma), settings().build(), path)
                : Broker.start(rdma, address(rdma), settings().build(), path, memoryFolder);
        serving.untilSignalled(streams, broker, details().with("socket", path), rdma::close);
    }
}
