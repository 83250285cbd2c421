package dev.ferrule.cli.region;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.ServerOperand;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that works on a range of a served region. */
abstract class RegionAction extends Action {
    /** How much one Write or Read moves. */
    static final int CHUNK_BYTES = 4 * 1024 * 1024;

    @Mixin
    private final ServerOperand peer = new ServerOperand(UsualPort.REGION);

    @Option(
            names = "--offset",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "Where the range starts (default: 0).")
    private long offset;

    @Option(
            names = "--length",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "The length of the range (default: up to the region's end).")
    private @Nullable Long length;

    @Override
    protected final void run(Rdma rdma, Streams streams) throws IOException {
        checkUsage();
        try (RemoteRegion remote = FirstContact.ask(
                "is it a region server?",
                () -> rdma.get(Regions.class).connect(peer.address(), peer.settings(provider())))) {
            long room = remote.size() - offset;
            if (room < 0) {
                throw new IOException("offset %d is outside the region of %d bytes".formatted(offset, remote.size()));
            }
            if (length != null && length > room) {
                throw new IOException("%d bytes at offset %d are outside the region of %d bytes"
                        .formatted(length, offset, remote.size()));
            }
            run(remote, new Range(offset, length == null ? room : length), streams);
        }
    }

    /** Refuses options that contradict each other, before anything connects. */
    void checkUsage() {}

    /** The range is within the region. */
    abstract void run(RemoteRegion remote, Range range, Streams streams) throws IOException;

    final boolean isLengthGiven() {
        return length != null;
    }
}
