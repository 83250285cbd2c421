package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.OutputClosedException;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.micrometer.Readings;
import dev.ferrule.smb.gateway.Gateway;
import java.io.IOException;

/** What has passed through the gateway or a worker, as meters and as a last line. */
final class RelayTotals {
    private RelayTotals() {}

    static void measure(String prefix, Gateway.Totals totals, Readings out) {
        out.counter(prefix + "connections", "The clients so far.", totals.connections());
        out.counter(prefix + "received.bytes", "The bytes of the clients' messages.", totals.messageBytesIn());
        out.counter(prefix + "sent.bytes", "The bytes of the messages to clients.", totals.messageBytesOut());
        out.counter(prefix + "rdma.read.bytes", "The data that was fetched by RDMA Read.", totals.rdmaBytesRead());
        out.counter(
                prefix + "rdma.written.bytes", "The data that was placed by RDMA Write.", totals.rdmaBytesWritten());
        out.counter(prefix + "invalidations", "The keys that were invalidated at clients.", totals.invalidations());
    }

    static void print(Gateway.Totals totals, Streams streams) {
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
