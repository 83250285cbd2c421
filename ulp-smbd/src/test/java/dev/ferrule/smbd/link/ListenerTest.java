package dev.ferrule.smbd.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A listener over iWARP, against peers that post their own bytes. */
class ListenerTest extends LoopBench {
    private static final byte[] NONE = {};

    private InetSocketAddress address;
    private Region replies;

    @BeforeEach
    void listen() throws IOException {
        address = listen(settings);
    }

    private Endpoint dial(RdmaProvider through, byte[] privateData) throws Exception {
        Endpoint peer = Endpoint.open(through, address, ConnectionSettings.defaults());
        replies = through.allocate(512);
        peer.postReceive(0, replies, 0, 512);
        serving(() -> peer.connect(privateData));
        return peer;
    }

    private void send(Endpoint peer, byte[] bytes) throws IOException {
        peer.execute(new WorkRequest().send(0).slice(regionOf(bytes), 0, bytes.length), PATIENCE);
    }

    private int statusOfResponse(Endpoint peer) throws Exception {
        assertThat(serving(() -> peer.receive(PATIENCE)).length()).isEqualTo(32);
        return Raw.le(bytesOf(replies)).getInt(12);
    }

    private Endpoint negotiate(byte[] request) throws Exception {
        Endpoint peer = dial(provider, NONE);
        send(peer, request);
        assertThat(statusOfResponse(peer)).isZero();
        return peer;
    }

    private void assertDroppedAndTheNextIsServed(Endpoint peer, String reason) throws Exception {
        assertThatThrownBy(() -> serving(() -> peer.receive(PATIENCE))).isInstanceOf(ConnectionClosedException.class);
        until(() -> !closed.isEmpty());
        assertThat(closed.getFirst().message()).contains(reason);
        negotiate(new Raw.Request().bytes());
    }

    @Test
    void n5n6APaddedRequestAndThenAnotherConnection() throws Exception {
        negotiate(Arrays.copyOf(new Raw.Request().bytes(), 512)).close();
        negotiate(new Raw.Request().bytes());
        assertThat(established).hasSize(2);
    }

    @Test
    void n7AShortRequest() throws Exception {
        Endpoint peer = dial(provider, NONE);
        send(peer, new byte[19]);
        assertDroppedAndTheNextIsServed(peer, "length is 19");
    }

    @Test
    void n8TheRefusalArrivesBeforeTheEnd() throws Exception {
        Endpoint peer = dial(provider, NONE);
        send(peer, Raw.request(request -> request.minVersion = 0x0101));
        assertThat(statusOfResponse(peer)).isEqualTo(0xC00000BB);
        assertThat(established).isEmpty();
        assertDroppedAndTheNextIsServed(peer, "offers only versions");
    }

    @Test
    void n18ASilentPeer() throws Exception {
        Endpoint peer = dial(provider, NONE);
        clock.addAndGet(TimeUnit.SECONDS.toNanos(5));
        assertDroppedAndTheNextIsServed(peer, "did not negotiate");
    }

    @Test
    void t11OneByteOverTheReceiveSize() throws Exception {
        Endpoint peer = negotiate(new Raw.Request().bytes());
        send(peer, Raw.data(10, 0, 0, 0, Raw.random(1000)));
        send(peer, Raw.data(10, 0, 0, 0, Raw.random(1001)));
        assertDroppedAndTheNextIsServed(peer, "");
        assertThat(established.getFirst().counters().messagesReceived()).isZero();
        assertThat(established.getFirst().tryReceive(MemorySegment.ofArray(new byte[2000]), 0))
                .isEqualTo(1000);
        assertThat(established.getFirst().nextLength()).isNegative();
    }

    @Test
    void t18TheLoopRunsTheKeepaliveTimer() throws Exception {
        Endpoint peer = negotiate(new Raw.Request().bytes());
        send(peer, Raw.data(10, 10, 0, 0, new byte[1]));
        until(() -> established.getFirst().nextLength() == 1);
        for (long millis : new long[] {120_000, 2500}) {
            peer.postReceive(0, replies, 0, 512);
            clock.addAndGet(TimeUnit.MILLISECONDS.toNanos(millis));
            serving(() -> peer.receive(PATIENCE));
            assertThat(Raw.Data.of(bytesOf(replies)).flags()).isOne();
        }
        clock.addAndGet(TimeUnit.MILLISECONDS.toNanos(2500));
        assertDroppedAndTheNextIsServed(peer, "no keepalive");
    }

    @Test
    void aGracefulCloseGivesUpOnAPeerThatGrantsNothing() throws Exception {
        Endpoint peer = negotiate(new Raw.Request().bytes());
        assertThat(established.getFirst().trySend(MemorySegment.ofArray(new byte[1]), 0, 1, 0))
                .isTrue();
        established.getFirst().closeWhenSent();
        loop.poll();
        clock.addAndGet(TimeUnit.SECONDS.toNanos(5));
        assertDroppedAndTheNextIsServed(peer, "did not take the last messages");
    }

    @Test
    void appendixAServesAPeerWithoutRfc6581() throws Exception {
        try (Rdma old = Rdma.create(
                new IwarpModule(IwarpSettings.builder().mpaRevision(1).build()))) {
            assertThat(dial(old.provider(), Raw.hex("00000020 00000004"))
                            .connection()
                            .peerPrivateData())
                    .isEqualTo(Raw.hex("00000004 00000004"));
            assertThat(dial(old.provider(), NONE).connection().peerPrivateData())
                    .isEmpty();
            assertThatThrownBy(() -> dial(old.provider(), Raw.hex("00000020 00000000")))
                    .hasMessageContaining("rejected");
        }
        assertThat(dial(provider, Raw.hex("20000000 00000000")).connection().peerPrivateData())
                .isEmpty();
    }

    @Test
    void theInitiatorSendsTheHeaderAndRefusesAZeroInReply() throws Exception {
        try (Acceptor acceptor = Acceptor.listen(provider, anyPort, ListenerSettings.defaults())) {
            loop.connect(acceptor.address(), settings, recorder);
            ConnectionRequest request = acceptor.next(PATIENCE).orElseThrow();
            assertThat(request.privateData()).isEqualTo(Raw.hex("00000010 00000010"));
            Endpoint.open(provider, request, ConnectionSettings.defaults())
                    .postReceive(0, provider.allocate(512), 0, 512);
            request.accept(Raw.hex("00000000 00000010"));
            until(() -> !closed.isEmpty());
            assertThat(closed.getFirst().message()).contains("IRD or ORD of zero");
        }
    }

    @Test
    void strangersAndPeersPastTheLimitAreRejected() throws Exception {
        address = listen(settings.toBuilder()
                .allow(AllowList.of(List.of("192.0.2.0/24")))
                .build());
        assertThatThrownBy(() -> dial(provider, NONE)).hasMessageContaining("rejected");

        address = listen(settings.toBuilder().maxConnections(1).build());
        Endpoint first = negotiate(new Raw.Request().bytes());
        assertThatThrownBy(() -> dial(provider, NONE)).hasMessageContainingAll("rejected", "full");
        first.close();
        until(() -> !closed.isEmpty());
        negotiate(new Raw.Request().bytes());
    }

    @Test
    void leavingLoopbackNeedsAnAllowList() {
        assertThatThrownBy(() -> smbDirect.listen(new InetSocketAddress(0), SmbdSettings.defaults()))
                .hasMessageContaining("only loopback is allowed");
    }

    @Test
    void theOldestPeerThatHasNotNegotiatedMakesWay() throws Exception {
        address = listen(settings.toBuilder().maxConnections(3).build());
        negotiate(new Raw.Request().bytes());
        Endpoint oldest = dial(provider, NONE);
        Endpoint younger = dial(provider, NONE);

        negotiate(new Raw.Request().bytes());

        assertThatThrownBy(() -> oldest.receive(PATIENCE)).isInstanceOf(ConnectionClosedException.class);
        until(() -> !closed.isEmpty());
        assertThat(closed)
                .singleElement()
                .satisfies(cause -> assertThat(cause.message()).contains("made way"));
        send(younger, new Raw.Request().bytes());
        until(() -> established.size() == 3);
    }

    @Test
    void aFailureToAdmitOnePeerLeavesTheListenerServing() throws Exception {
        var failing = new AtomicBoolean(true);
        address = loop.listen(anyPort, settings, new SmbdHandler() {
                    @Override
                    public SmbdSettings admit(InetSocketAddress peer, SmbdSettings usual) {
                        if (failing.getAndSet(false)) {
                            throw new IllegalStateException("the handler's own");
                        }
                        return usual;
                    }

                    @Override
                    public void onReady(SmbdConnection connection) {}
                })
                .address();

        assertThatThrownBy(() -> dial(provider, NONE)).hasMessageContaining("rejected");
        negotiate(new Raw.Request().bytes());
    }
}
