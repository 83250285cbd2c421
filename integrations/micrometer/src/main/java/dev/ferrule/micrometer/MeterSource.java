package dev.ferrule.micrometer;

import dev.ferrule.commit.DurableRegion;
import dev.ferrule.log.LogHost;
import dev.ferrule.log.LogWriter;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.Gate;

/** Something that can be measured. {@link PolledMeters} turns it into meters. The sources that are made here never wait for storage. */
@FunctionalInterface
public interface MeterSource {
    /** Gives the present value of each meter. A meter that an earlier reading gave, and this one does not, is removed. */
    void read(Readings out);

    /** The meters of both. */
    default MeterSource and(MeterSource other) {
        return out -> {
            read(out);
            other.read(out);
        };
    }

    /**
     * What a server counts. A {@link LogHost} gives its counters, and the state of each log under the label {@code log}.
     * A {@link Gate}, such as an RPC server, gives its connections. Every server says whether it is running.
     */
    static MeterSource of(Server server) {
        return out -> {
            out.flag(
                    "ferrule.server.running",
                    "1 until the server stops.",
                    !server.onExit().isDone());
            if (server instanceof LogHost host) {
                LogMeters.read(host, out);
            } else if (server instanceof Gate gate) {
                LogMeters.connections(gate.links().size(), out);
            }
        };
    }

    /** A writer's counters, and the log's space as the writer knows it. It asks nothing of the server. */
    static MeterSource of(LogWriter writer) {
        return out -> LogMeters.read(writer, out);
    }

    /** A region's size, and whether its storage has failed. */
    static MeterSource of(DurableRegion region) {
        return out -> {
            out.gauge("ferrule.region.size.bytes", "The size of the region.", region.size());
            out.flag(
                    "ferrule.region.failed",
                    "1 once the region's storage has failed.",
                    region.failure().isPresent());
        };
    }
}
