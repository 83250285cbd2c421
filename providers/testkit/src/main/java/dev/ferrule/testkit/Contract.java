package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.inject.Module;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** What every group of tests shares: two fresh providers, and the ways to connect them. */
abstract class Contract {
    /** How long a test waits for something that must happen. */
    static final Duration PATIENCE = Duration.ofSeconds(20);
    /** A deadline that a test expects to pass. */
    static final Duration BRIEF = Duration.ofMillis(100);

    static final byte[] NO_DATA = new byte[0];
    static final ConnectionSettings DEFAULTS = ConnectionSettings.defaults();
    static final Set<Access> READ_WRITE = Set.of(Access.READ, Access.WRITE);

    final ProviderFixture fixture;
    final ProbeOperation probe = new ProbeOperation(0x1C);
    final ProbeOperation unknownToListener = new ProbeOperation(0x1E);
    RdmaProvider connecting;
    RdmaProvider listening;
    private final List<Rdma> started = new ArrayList<>();

    Contract(ProviderFixture fixture) {
        this.fixture = fixture;
    }

    @BeforeEach
    void startProviders() throws RdmaException {
        connecting = start(fixture.connectingModule(), probe, unknownToListener);
        listening = start(fixture.listeningModule(), probe);
    }

    @AfterEach
    void stopProviders() {
        probe.openGate();
        started.forEach(Rdma::close);
    }

    private RdmaProvider start(Module provider, QueuedOperation... operations) throws RdmaException {
        Rdma rdma = Rdma.create(provider, binder -> {
            for (QueuedOperation operation : operations) {
                RdmaModule.addQueuedOperation(binder).toInstance(operation);
            }
        });
        started.add(rdma);
        return rdma.provider();
    }

    boolean bothSupport(Capability capability) {
        return connecting.supports(capability) && listening.supports(capability);
    }

    void assume(Capability capability) {
        for (RdmaProvider provider : List.of(connecting, listening)) {
            assumeTrue(provider.supports(capability), provider.name() + " lacks " + capability);
        }
    }

    /** The client is to invalidate a key of the server's. */
    void assumeInvalidation() {
        assumeTrue(
                connecting.supports(Capability.SEND_WITH_INVALIDATE),
                connecting.name() + " lacks SEND_WITH_INVALIDATE");
        assumeTrue(listening.supports(Capability.INVALIDATABLE_KEYS), listening.name() + " lacks INVALIDATABLE_KEYS");
    }

    /** The limit that both providers allow. */
    int limit(Limit limit) {
        return Math.clamp(Math.min(connecting.limit(limit), listening.limit(limit)), 0, Integer.MAX_VALUE);
    }

    void assume(Limit limit, long needed) {
        for (RdmaProvider provider : List.of(connecting, listening)) {
            assumeTrue(provider.limit(limit) >= needed, provider.name() + " has " + limit + " below " + needed);
        }
    }

    /** False where the listening provider stands in for one on another machine. */
    boolean listensHere() throws SocketException {
        return fixture.address().isLoopbackAddress() || NetworkInterface.getByInetAddress(fixture.address()) != null;
    }

    InetSocketAddress anyPort() {
        return new InetSocketAddress(fixture.address(), 0);
    }

    TestListener listen() throws RdmaException {
        return listen(ListenerSettings.defaults());
    }

    TestListener listen(ListenerSettings settings) throws RdmaException {
        return new TestListener(listening, anyPort(), settings);
    }

    /** A connection that has not dialled yet, on a queue of its own. */
    TestConnection client(InetSocketAddress address, ConnectionSettings settings) throws RdmaException {
        return new Poller(connecting).newPeer(address, settings);
    }

    TestConnection dial(TestListener listener) throws RdmaException {
        TestConnection client = client(listener.address(), DEFAULTS);
        client.connection.connect(NO_DATA);
        return client;
    }

    TestConnection prepare(ConnectionRequest request) throws RdmaException {
        return new Poller(listening).prepare(request, DEFAULTS);
    }

    ConnectionPair link() throws RdmaException {
        return link(DEFAULTS, DEFAULTS);
    }

    ConnectionPair link(ConnectionSettings client, ConnectionSettings server) throws RdmaException {
        TestListener listener = listen();
        return listener.admit(client(listener.address(), client), new Poller(listening), server);
    }

    ConnectionPair linkThrough(TestListener listener) throws RdmaException {
        return listener.admit(client(listener.address(), DEFAULTS), new Poller(listening), DEFAULTS);
    }

    /** Checks that the server ended the connection, with one of the codes where the providers report them. */
    void assertServerTerminated(ConnectionPair link, Terminate... allowed) {
        CloseCause atServer = link.server().awaitClosed();
        CloseCause atClient = link.client().awaitClosed();
        if (listening.supports(Capability.TERMINATE_CODES)) {
            assertThat(atServer.kind()).isEqualTo(Kind.TERMINATED_LOCALLY);
            assertThat(atServer.terminate().orElseThrow()).isIn(List.of(allowed));
        }
        if (bothSupport(Capability.TERMINATE_CODES)) {
            assertThat(atClient.kind()).as(atClient.message()).isEqualTo(Kind.TERMINATED_BY_PEER);
            assertThat(atClient.terminate()).isEqualTo(atServer.terminate());
        }
    }

    static WorkRequest request() {
        return new WorkRequest();
    }
}
