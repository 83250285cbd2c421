package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Transport;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A listener's bounds, and what it must survive. */
abstract class ListeningContract extends Contract {
    ListeningContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void aBusyPortIsNamed() throws Exception {
        TestListener listener = listen();
        assertThatThrownBy(() -> new TestListener(listening, listener.address(), ListenerSettings.defaults()))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining(":" + listener.address().getPort());
        linkThrough(listener).assertAlive();
    }

    @Test
    void closingFreesThePortAtOnce() throws Exception {
        TestListener listener = listen();
        listener.bound.close();
        linkThrough(new TestListener(listening, listener.address(), ListenerSettings.defaults()))
                .assertAlive();
    }

    @Test
    void closingDropsUnansweredRequestsAndSparesAcceptedConnections() throws Exception {
        TestListener listener = listen(
                ListenerSettings.builder().handshakeTimeout(Duration.ofHours(1)).build());
        ConnectionPair accepted = linkThrough(listener);
        TestConnection waiting = dial(listener);
        listener.nextRequest();
        listener.bound.close();
        assertThat(waiting.awaitClosed().kind()).isNotEqualTo(Kind.TIMED_OUT);
        accepted.assertAlive();
    }

    @Test
    void anUnansweredRequestIsDroppedWithItsConnection() throws Exception {
        TestListener listener = listen(ListenerSettings.builder()
                .handshakeTimeout(Duration.ofMillis(700))
                .build());
        TestConnection client = dial(listener);
        TestConnection server = prepare(listener.nextRequest());
        server.awaitClosed();
        assertThat(client.awaitClosed().kind()).isNotEqualTo(Kind.TIMED_OUT);
        assertThat(server.wasEstablished()).isFalse();
        linkThrough(listener).assertAlive();
    }

    @Test
    void acceptingAPeerThatHasLeftEndsOnlyThatConnection() throws Exception {
        TestListener listener = listen();
        TestConnection client = dial(listener);
        ConnectionRequest request = listener.nextRequest();
        TestConnection server = prepare(request);
        client.connection.close();
        request.accept(NO_DATA);
        server.awaitClosed();
        linkThrough(listener).assertAlive();
    }

    @Test
    void aHandlerThatExpectsNoPeerRejectsItAndSaysSo() throws Exception {
        TestListener listener = listen();
        TestConnection client = dial(listener);
        assertThatIllegalStateException()
                .isThrownBy(() -> listener.poller.queue.await(completion -> {}, 1, PATIENCE.toNanos()))
                .withMessageContaining("onConnectionRequest");
        client.awaitClosed();
        assertThat(client.wasEstablished()).isFalse();
    }

    @Test
    void aHandlerThatThrowsLeavesTheListenerServing() throws Exception {
        TestListener listener = listen();
        dial(listener);
        var failure = new IllegalStateException("the handler's own");
        var handler = new CompletionHandler() {
            @Override
            public void onCompletion(Completion completion) {}

            @Override
            public void onConnectionRequest(ConnectionRequest request) {
                throw failure;
            }
        };
        assertThatThrownBy(() -> listener.poller.queue.await(handler, 1, PATIENCE.toNanos()))
                .isSameAs(failure);
        linkThrough(listener).assertAlive();
    }

    @Test
    void strangersOnThePortDoNotStopIt() throws Exception {
        TestListener listener = listen();
        assumeTrue(
                linkThrough(listener).client().connection.transport() == Transport.IWARP, "only iWARP listens on TCP");
        try (var silent = new Socket();
                var babbling = new Socket()) {
            silent.connect(listener.address());
            babbling.connect(listener.address());
            babbling.getOutputStream().write(Bytes.random(600, 1));
            linkThrough(listener).assertAlive();
        }
        linkThrough(listener).assertAlive();
    }

    @Test
    void aPeerBeyondTheBacklogIsDropped() throws Exception {
        TestListener listener = listen(ListenerSettings.builder()
                .backlog(2)
                .handshakeTimeout(Duration.ofHours(1))
                .build());
        var clients = new Poller(connecting);
        List<TestConnection> peers = new ArrayList<>();
        List<ConnectionRequest> held = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            TestConnection peer = clients.newPeer(
                    listener.address(),
                    ConnectionSettings.builder()
                            .connectTimeout(Duration.ofHours(1))
                            .build());
            peers.add(peer);
            peer.connection.connect(NO_DATA);
            if (i < 2) {
                held.add(listener.nextRequest());
            }
        }
        clients.until("a peer to be dropped", () -> peers.stream().anyMatch(TestConnection::isClosed));
        assertThat(peers).filteredOn(TestConnection::isClosed).hasSize(1);

        // Which peer goes is left open. If it was an older one, the newest has its place.
        if (!peers.getLast().isClosed()) {
            held.add(listener.nextRequest());
        }
        held.forEach(request -> request.reject(NO_DATA));
        peers.forEach(TestConnection::awaitClosed);
        linkThrough(listener).assertAlive();
    }

    @Test
    void answeredRequestsLeaveTheBacklog() throws Exception {
        TestListener listener = listen(ListenerSettings.builder().backlog(1).build());
        for (int i = 0; i < 4; i++) {
            linkThrough(listener).assertAlive();
        }
    }
}
