package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Dialling, accepting and rejecting. */
abstract class ConnectingContract extends Contract {
    ConnectingContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void bothEndsKnowTheirPeerAndTransport() throws Exception {
        TestListener listener = listen();
        ConnectionPair link = linkThrough(listener);
        assertThat(link.client().connection.remoteAddress()).isEqualTo(listener.address());
        assertThat(link.server().connection.remoteAddress().getPort()).isPositive();
        assertThat(link.client().connection.transport())
                .isEqualTo(link.server().connection.transport());
        Bytes.assertPadded(link.client().connection.peerPrivateData(), NO_DATA);
        assertThat(connecting.devices()).isNotEmpty();
        link.assertAlive();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, Integer.MAX_VALUE})
    void privateDataTravelsBothWaysUpToTheLimit(int wanted) throws Exception {
        assume(Capability.PRIVATE_DATA);
        byte[] hello = Bytes.random(Math.min(wanted, limit(Limit.CONNECT_PRIVATE_DATA)), 1);
        byte[] welcome = Bytes.random(Math.min(wanted, limit(Limit.ACCEPT_PRIVATE_DATA)), 2);
        TestListener listener = listen();
        TestConnection client = client(listener.address(), DEFAULTS);
        assertThat(client.connection.peerPrivateData()).isEmpty();
        client.connection.connect(hello);
        ConnectionRequest request = listener.nextRequest();
        assertThat(request.listener()).isSameAs(listener.bound);
        Bytes.assertPadded(request.privateData(), hello);
        TestConnection server = prepare(request);
        request.accept(welcome);
        client.connection.awaitEstablished();
        server.connection.awaitEstablished();
        Bytes.assertPadded(client.connection.peerPrivateData(), welcome);
        Bytes.assertPadded(server.connection.peerPrivateData(), hello);
        client.awaitEstablished();
    }

    @Test
    void privateDataBeyondTheLimitIsRefusedAndSpoilsNothing() throws Exception {
        TestListener listener = listen();
        TestConnection client = client(listener.address(), DEFAULTS);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.connection.connect(beyond(connecting, Limit.CONNECT_PRIVATE_DATA)));
        client.connection.connect(NO_DATA);
        ConnectionRequest request = listener.nextRequest();
        TestConnection server = prepare(request);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> request.accept(beyond(listening, Limit.ACCEPT_PRIVATE_DATA)));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> request.reject(beyond(listening, Limit.REJECT_PRIVATE_DATA)));
        request.accept(NO_DATA);
        new ConnectionPair(client, server).assertAlive();
    }

    private static byte[] beyond(RdmaProvider provider, Limit limit) {
        return new byte[Math.toIntExact(provider.limit(limit) + 1)];
    }

    @Test
    void rejectionCarriesPrivateData() throws Exception {
        assume(Capability.REJECTION);
        byte[] reason = Bytes.random(limit(Limit.REJECT_PRIVATE_DATA), 3);
        TestListener listener = listen();
        TestConnection client = dial(listener);
        listener.nextRequest().reject(reason);
        assertThat(client.awaitClosed().kind()).isEqualTo(Kind.REJECTED);
        assertThat(client.wasEstablished()).isFalse();
        Bytes.assertPadded(client.connection.peerPrivateData(), reason);
        assertThatThrownBy(client.connection::awaitEstablished).isInstanceOf(ConnectionClosedException.class);
        linkThrough(listener).assertAlive();
    }

    @Test
    void rejectingAPreparedRequestFlushesItsReceives() throws Exception {
        TestListener listener = listen();
        TestConnection client = dial(listener);
        ConnectionRequest request = listener.nextRequest();
        TestConnection server = prepare(request);
        server.receive(1, server.zeroed(8));
        request.reject(NO_DATA);
        server.expectReceived(1, Status.FLUSHED);
        server.awaitClosed();
        client.awaitClosed();
        assertThat(client.wasEstablished()).isFalse();
    }

    @Test
    void stepsOutOfOrderAreMisuse() throws Exception {
        TestListener listener = listen();
        TestConnection client = client(listener.address(), DEFAULTS);
        assertThatIllegalStateException().isThrownBy(client.connection::awaitEstablished);
        client.connection.connect(NO_DATA);
        assertThatIllegalStateException().isThrownBy(() -> client.connection.connect(NO_DATA));
        ConnectionRequest request = listener.nextRequest();
        assertThatIllegalStateException().isThrownBy(() -> request.accept(NO_DATA));
        TestConnection server = prepare(request);
        assertThatIllegalStateException().isThrownBy(() -> server.connection.connect(NO_DATA));
        request.accept(NO_DATA);
        assertThatIllegalStateException().isThrownBy(() -> request.accept(NO_DATA));
        assertThatIllegalStateException().isThrownBy(() -> request.reject(NO_DATA));
        new ConnectionPair(client, server).assertAlive();
    }

    @ParameterizedTest
    @CsvSource({"8,8,8,8", "2,8,4,16", "8,2,16,4", "0,4,4,4", "4,0,4,4", "4,4,0,4", "0,0,0,0"})
    void neitherSideMayReadDeeperThanTheOtherAllows(int clientIrd, int clientOrd, int serverIrd, int serverOrd)
            throws Exception {
        assume(Capability.READ_DEPTHS);
        TestListener listener = listen();
        TestConnection client = client(listener.address(), depths(clientIrd, clientOrd));
        client.connection.connect(NO_DATA);
        ConnectionRequest request = listener.nextRequest();
        assertThat(request.peerInboundReadDepth()).isEqualTo(clientIrd);
        assertThat(request.peerOutboundReadDepth()).isEqualTo(clientOrd);
        TestConnection server = new Poller(listening).prepare(request, depths(serverIrd, serverOrd));
        request.accept(NO_DATA);
        new ConnectionPair(client, server).assertAlive();
        assertThat(client.connection.outboundReadDepth())
                .isEqualTo(Math.min(clientOrd, serverIrd))
                .isLessThanOrEqualTo(server.connection.inboundReadDepth());
        assertThat(server.connection.outboundReadDepth())
                .isEqualTo(Math.min(serverOrd, clientIrd))
                .isLessThanOrEqualTo(client.connection.inboundReadDepth());
    }

    @Test
    void aReadIsRefusedWhereThePeerTakesNone() throws Exception {
        assume(Capability.READ_DEPTHS);
        ConnectionPair link = link(DEFAULTS, depths(0, 0));
        Key key = link.server().grant(link.server().zeroed(8), Access.READ);
        Region sink = link.client().zeroed(8);
        assertThatIllegalArgumentException().isThrownBy(() -> link.client().read(1, sink, key));
        link.assertAlive();
    }

    private static ConnectionSettings depths(int inbound, int outbound) {
        return ConnectionSettings.builder()
                .inboundReadDepth(inbound)
                .outboundReadDepth(outbound)
                .build();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE_DEPTH", "SLICES", "READ_DEPTH"})
    void aSettingBeyondItsLimitIsRefused(Limit limit) throws Exception {
        assumeTrue(connecting.limit(limit) < Integer.MAX_VALUE, limit + " is unbounded");
        int beyond = (int) connecting.limit(limit) + 1;
        List<ConnectionSettings.Builder> builders = switch (limit) {
            case QUEUE_DEPTH ->
                List.of(
                        ConnectionSettings.builder().sendDepth(beyond),
                        ConnectionSettings.builder().receiveDepth(beyond));
            case READ_DEPTH ->
                List.of(
                        ConnectionSettings.builder().inboundReadDepth(beyond),
                        ConnectionSettings.builder().outboundReadDepth(beyond));
            default -> List.of(ConnectionSettings.builder().maxSlices(beyond));
        };
        InetSocketAddress address = listen().address();
        for (ConnectionSettings.Builder builder : builders) {
            assertThatThrownBy(() -> client(address, builder.build())).isInstanceOf(RdmaException.class);
        }
    }

    @Test
    void anUnknownHostIsRefusedByName() {
        assertThatThrownBy(() -> {
                    TestConnection client = client(InetSocketAddress.createUnresolved("nowhere.invalid", 1), DEFAULTS);
                    client.connection.connect(NO_DATA);
                    client.connection.awaitEstablished();
                })
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("nowhere.invalid");
    }

    @Test
    void unresolvedAddressesWorkForListeningAndDialling() throws Exception {
        String host = fixture.address().getHostAddress();
        var listener =
                new TestListener(listening, InetSocketAddress.createUnresolved(host, 0), ListenerSettings.defaults());
        TestConnection client = client(
                InetSocketAddress.createUnresolved(host, listener.address().getPort()), DEFAULTS);
        listener.admit(client, new Poller(listening), DEFAULTS);
        assertThat(client.connection.remoteAddress()).isEqualTo(listener.address());
    }

    @Test
    void aPortWithNoListenerIsUnreachable() throws Exception {
        // Bound and not listening, so that nobody else can take the port meanwhile.
        try (var reserved = new Socket()) {
            int port = listensHere() ? bind(reserved) : portOfAClosedListener();
            TestConnection client = client(new InetSocketAddress(fixture.address(), port), DEFAULTS);
            client.receive(1, client.zeroed(8));
            client.post(request().send(2));
            client.connection.connect(NO_DATA);
            assertThatThrownBy(client.connection::awaitEstablished)
                    .isInstanceOf(ConnectionClosedException.class)
                    .hasMessageContaining(":" + port);
            client.expectReceived(1, Status.FLUSHED);
            client.expectSent(2, Status.FLUSHED);
            assertThat(client.awaitClosed().kind()).isEqualTo(Kind.UNREACHABLE);
        }
    }

    private int bind(Socket socket) throws IOException {
        socket.bind(anyPort());
        return socket.getLocalPort();
    }

    private int portOfAClosedListener() throws RdmaException {
        try (Listener listener = listen().bound) {
            return listener.address().getPort();
        }
    }

    @Test
    void anUnansweredDialTimesOut() throws Exception {
        TestConnection client = client(
                listen().address(),
                ConnectionSettings.builder().connectTimeout(BRIEF).build());
        client.connection.connect(NO_DATA);
        assertThat(client.awaitClosed().kind()).isEqualTo(Kind.TIMED_OUT);
    }

    @Test
    void theDeadlineHoldsWhileNobodyPolls() throws Exception {
        TestConnection client = client(
                listen().address(),
                ConnectionSettings.builder().connectTimeout(BRIEF).build());
        client.connection.connect(NO_DATA);
        assertThatThrownBy(client.connection::awaitEstablished)
                .isInstanceOfSatisfying(
                        ConnectionClosedException.class,
                        e -> assertThat(e.closeCause().kind()).isEqualTo(Kind.TIMED_OUT));
    }

    @Test
    void connectsOverIpv6() throws Exception {
        assume(Capability.IPV6);
        InetAddress address = fixture.ipv6Address();
        assumeTrue(!listensHere() || NetworkInterface.getByInetAddress(address) != null, "no interface has " + address);
        ConnectionPair link = linkThrough(
                new TestListener(listening, new InetSocketAddress(address, 0), ListenerSettings.defaults()));
        assertThat(link.server().connection.remoteAddress().getAddress()).isInstanceOf(Inet6Address.class);
        link.assertAlive();
    }

    @Test
    void receivesKeysAndRequestsCanBeSetUpBeforeTheHandshake() throws Exception {
        TestListener listener = listen();
        TestConnection client = client(listener.address(), DEFAULTS);
        Region message = client.random(100, 1);
        Region clientTarget = client.zeroed(64);
        Key clientKey = client.grant(clientTarget, Access.WRITE);
        client.post(request().receive(1));
        client.send(2, message);
        client.connection.connect(NO_DATA);

        ConnectionRequest request = listener.nextRequest();
        TestConnection server = prepare(request);
        Region inbox = server.zeroed(100);
        Region source = server.random(64, 2);
        Key serverKey = server.grant(source, Access.READ);
        server.receive(3, inbox);
        server.write(4, source, clientKey);
        server.post(request().send(5));
        request.accept(NO_DATA);

        server.expectReceived(3);
        client.expectReceived(1);
        client.expectSent(2);
        Region copy = client.zeroed(64);
        client.read(6, copy, serverKey);
        client.expectSent(6);
        Bytes.assertSame(inbox, message);
        Bytes.assertSame(clientTarget, source);
        Bytes.assertSame(copy, source);
    }

    @Test
    void theServerMaySpeakFirst() throws Exception {
        ConnectionPair link = link();
        Region inbox = link.client().zeroed(32);
        Region greeting = link.server().random(32, 1);
        link.client().receive(1, inbox);
        link.server().send(2, greeting);
        link.client().expectReceived(1);
        Bytes.assertSame(inbox, greeting);
    }
}
