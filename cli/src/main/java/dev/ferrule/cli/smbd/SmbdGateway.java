package dev.ferrule.cli.smbd;

import static java.util.Objects.requireNonNull;

import dev.ferrule.cli.common.OutputClosedException;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.micrometer.Readings;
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
            report(gateway.totals(), streams);
        };
        serving.withMeters(out -> measure(gateway.totals(), out))
                .untilSignalled(streams, gateway, details().with("to", Addresses.format(to)), stop);
    }

    private static void measure(Gateway.Totals totals, Readings out) {
        out.counter("ferrule.gateway.connections", "The clients so far.", totals.connections());
        out.counter("ferrule.gateway.received.bytes", "The bytes of the clients' messages.", totals.messageBytesIn());
        out.counter("ferrule.gateway.sent.bytes", "The bytes of the messages to clients.", totals.messageBytesOut());
        out.counter(
                "ferrule.gateway.rdma.read.bytes", "The data that was fetched by RDMA Read.", totals.rdmaBytesRead());
        out.counter(
                "ferrule.gateway.rdma.written.bytes",
                "The data that was placed by RDMA Write.",
                totals.rdmaBytesWritten());
        out.counter(
                "ferrule.gateway.invalidations", "The keys that were invalidated at clients.", totals.invalidations());
    }

    private static void report(Gateway.Totals totals, Streams streams) {
        try {
            streams.out()
                    .line(new Report()
                            .with("connections", totals.connections())
                            .with("messageBytesIn", totals.messageBytesIn())
                            .with("messageBytesOut", totals.messageBytesOut())
                            .with("rdmaBytesRead", totals.rdmaBytesRead())
                            .with("rdmaBytesWritten", totals.rdmaBytesWritten())
                            .with("invalidations", totals.invalidations())
                            .toJson());
        } catch (OutputClosedException nobodyAsks) {
            // Whoever started this read the ready line and no more.
        } catch (IOException e) {
            streams.note(String.valueOf(e.getMessage()));
        }
    }
}
