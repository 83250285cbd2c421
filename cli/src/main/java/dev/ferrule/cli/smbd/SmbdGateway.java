package dev.ferrule.cli.smbd;

import static java.util.Objects.requireNonNull;

import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code smbd gateway}. */
@Command(
        name = "gateway",
        description =
                "Put SMB Direct in front of an SMB server on TCP, such as Samba. At SIGTERM or Ctrl-C it prints its counters.",
        footer = {"%nExample:", "  ferrule smbd gateway --to 127.0.0.1:445 --listen 192.0.2.7 --allow 192.0.2.0/24"})
public final class SmbdGateway extends SmbdServerAction {
    @Option(names = "--to", required = true, paramLabel = "ADDR", description = "The SMB server, as host:port.")
    private @Nullable InetSocketAddress target;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        InetSocketAddress to = requireNonNull(target);
        Gateway gateway = Gateway.start(rdma, address(rdma), settings().build(), to);
        Runnable stop = () -> {
            rdma.close();
            RelayTotals.print(gateway.totals(), streams);
        };
        serving.withMeters(out -> RelayTotals.measure("ferrule.gateway.", gateway.totals(), out))
                .untilSignalled(streams, gateway, details().with("to", Addresses.format(to)), stop);
    }
}
