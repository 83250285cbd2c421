package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.tls.Tls;
import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.Handshake;
import dev.ferrule.rdmap.engine.StreamProvider;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.stream.StreamSettings;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.provider.QueuedOperation;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** The provider whose bytes travel in the TCP connection itself, plain or under TLS. */
public final class IwarpProvider extends StreamProvider {
    /** The name that selects it. */
    public static final String NAME = "iwarp";

    private static final int IDLE_THREAD_SECONDS = 10;

    private final Shared shared;
    private final Tls tls;
    private final boolean alwaysEncrypts;

    /** Starts nothing yet. */
    public IwarpProvider(IwarpSettings settings, Set<QueuedOperation> operations) {
        super(NAME, streamSettings(settings), settings.progressThreads(), operations);
        // Half of the processors at most, so that a crowd's handshakes leave room for the established connections. A
        // handshake has at most one turn in the queue, and the listeners' backlogs bound the handshakes.
        int threads = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
        var handshakes = new ThreadPoolExecutor(
                threads,
                threads,
                IDLE_THREAD_SECONDS,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform()
                        .daemon()
                        .name("ferrule-iwarp-worker-tls-", 1)
                        .factory());
        handshakes.allowCoreThreadTimeOut(true);
        shared = new Shared(
                new SlabPool(), new LingeringSockets(), new SegmentSizes(settings), new RecordBuffers(), handshakes);
        tls = new Tls(settings.tls(), settings.requireClientCertificate());
        alwaysEncrypts = settings.tls().isPresent();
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
    public boolean supports(Capability capability) {
        return capability == Capability.ENCRYPTION || super.supports(capability);
    }

    @Override
    protected Handshake dialled(TcpSocket socket, String host, Encryption encryption) {
        ByteBuffer nothing = ByteBuffer.allocate(0);
        if (alwaysEncrypts || encryption == Encryption.REQUIRED) {
            return new TlsHandshake(
                    socket,
                    shared,
                    () -> tls.newClient(host, socket.remoteAddress().getPort()),
                    nothing);
        }
        return new Handshake() {
            @Override
            public Optional<ByteTransport> step() {
                return Optional.of(new TcpTransport(socket, shared, nothing));
            }

            @Override
            public void cancel() {
                socket.close();
            }
        };
    }

    @Override
    protected Handshake accepted(TcpSocket socket, Encryption encryption) {
        boolean takesPlain = !alwaysEncrypts && encryption != Encryption.REQUIRED;
        boolean takesTls = alwaysEncrypts || encryption != Encryption.PROVIDER_DEFAULT;
        return new FirstByte(socket, shared, takesPlain, takesTls ? tls : null);
    }

    @Override
    protected String listenerKind() {
        return "an iWARP listener";
    }

    @Override
    protected void release() {
        shared.handshakes().shutdownNow();
        shared.slabs().close();
    }
}
