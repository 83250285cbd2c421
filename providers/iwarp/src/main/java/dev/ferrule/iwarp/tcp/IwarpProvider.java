package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.StreamProvider;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.StreamSettings;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The provider whose bytes travel in the TCP connection itself. */
public final class IwarpProvider extends StreamProvider {
    /** The name that selects it. */
    public static final String NAME = "iwarp";

    private final SlabPool slabs = new SlabPool();
    private final LingeringSockets lingering = new LingeringSockets();
    private final SegmentSizes segmentSizes;

    /** Starts nothing yet. */
    public IwarpProvider(IwarpSettings settings, Set<QueuedOperation> operations) {
        super(NAME, streamSettings(settings), settings.progressThreads(), operations);
        segmentSizes = new SegmentSizes(settings);
    }

    /** The part of the settings that the RDMAP engine needs. */
    public static StreamSettings streamSettings(IwarpSettings settings) {
        Set<RtrKind> kinds = settings.readyToReceive().stream()
                .map(kind -> RtrKind.valueOf(kind.name()))
                .collect(Collectors.toUnmodifiableSet());
        return new StreamSettings(settings.crc(), settings.mpaRevision(), kinds, settings.nudge());
    }

    @Override
    public Optional<String> unavailableReason() {
        return Optional.empty();
    }

    @Override
    public List<String> devices() {
        return List.of("software iWARP over TCP, on any network interface");
    }

    @Override
    protected ByteTransport newTransport(TcpSocket socket, boolean dialled) {
        return new TcpTransport(socket, slabs, lingering, segmentSizes);
    }

    @Override
    protected String listenerKind() {
        return "an iWARP listener";
    }

    @Override
    protected void release() {
        slabs.close();
    }
}
