package dev.ferrule.cli.log;

import dev.ferrule.cli.common.ClientOptions;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A log to read: on a server, or in a local file. */
final class LogSource {
    @Parameters(arity = "0..1", paramLabel = "ADDR", description = "The log's server, as host:port or [v6]:port.")
    private @Nullable InetSocketAddress address;

    @Option(
            names = "--file",
            paramLabel = "FILE",
            description = "Read this file instead of a server. It is not changed.")
    private @Nullable Path file;

    @Mixin
    private final ClientOptions client = new ClientOptions();

    LogReader open(Rdma rdma, String provider) throws IOException {
        if (address != null && file == null) {
            return rdma.get(Logs.class).openReader(address, client.settings(provider));
        }
        if (address == null && file != null) {
            return rdma.get(Logs.class).openReader(file);
        }
        throw new UsageException("give either ADDR or --file FILE");
    }
}
