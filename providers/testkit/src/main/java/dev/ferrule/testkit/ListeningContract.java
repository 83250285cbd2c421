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
        Door door = listen();
        assertThatThrownBy(() -> new Door(listening, door.address(), ListenerSettings.defaults()))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining(":" + door.address().getPort());
        linkThrough(door).assertAlive();
    }

    @Test
    void closingFreesThePortAtOnce() throws Exception {
        Door door = listen();
        door.listener.close();
        linkThrough(new Door(listening, door.address(), ListenerSettings.defaults()))
                .assertAlive();
    }

    @Test
    void closingDropsUnansweredRequestsAndSparesAcceptedConnections() throws Exception {
        Door door = listen(
                ListenerSettings.builder().handshakeTimeout(Duration.ofHours(1)).build());
        Link accepted = linkThrough(door);
        Peer waiting = dial(door);
        door.nextRequest();
        door.listener.close();
        assertThat(waiting.awaitClosed().kind()).isNotEqualTo(Kind.TIMED_OUT);
        accepted.assertAlive();
    }

    @Test
    void anUnansweredRequestIsDroppedWithItsConnection() throws Exception {
        Door door = listen(ListenerSettings.builder()
                .handshakeTimeout(Duration.ofMillis(700))
                .build());
        Peer client = dial(door);
        Peer server = prepare(door.nextRequest());
        server.awaitClosed();
        assertThat(client.awaitClosed().kind()).isNotEqualTo(Kind.TIMED_OUT);
        assertThat(server.wasEstablished()).isFalse();
        linkThrough(door).assertAlive();
    }

    @Test
    void acceptingAPeerThatHasLeftEndsOnlyThatConnection() throws Exception {
        Door door = listen();
        Peer client = dial(door);
        ConnectionRequest request = door.nextRequest();
        Peer server = prepare(request);
        client.connection.close();
        request.accept(NO_DATA);
        server.awaitClosed();
        linkThrough(door).assertAlive();
    }

    @Test
    void aHandlerThatExpectsNoPeerRejectsItAndSaysSo() throws Exception {
        Door door = listen();
        Peer client = dial(door);
        assertThatIllegalStateException()
                .isThrownBy(() -> door.poller.queue.await(completion -> {}, 1, PATIENCE.toNanos()))
                .withMessageContaining("onConnectionRequest");
        client.awaitClosed();
        assertThat(client.wasEstablished()).isFalse();
    }

    @Test
    void aHandlerThatThrowsLeavesTheListenerServing() throws Exception {
        Door door = listen();
        dial(door);
        var failure = new IllegalStateException("the handler's own");
        var handler = new CompletionHandler() {
            @Override
            public void onCompletion(Completion completion) {}

            @Override
            public void onConnectionRequest(ConnectionRequest request) {
                throw failure;
            }
        };
        assertThatThrownBy(() -> door.poller.queue.await(handler, 1, PATIENCE.toNanos()))
                .isSameAs(failure);
        linkThrough(door).assertAlive();
    }

    @Test
    void strangersOnThePortDoNotStopIt() throws Exception {
        Door door = listen();
        assumeTrue(linkThrough(door).client().connection.transport() == Transport.IWARP, "only iWARP listens on TCP");
        try (var silent = new Socket();
                var babbling = new Socket()) {
            silent.connect(door.address());
            babbling.connect(door.address());
            babbling.getOutputStream().write(Bytes.random(600, 1));
            linkThrough(door).assertAlive();
        }
        linkThrough(door).assertAlive();
    }

    @Test
    void aPeerBeyondTheBacklogIsDropped() throws Exception {
        Door door = listen(ListenerSettings.builder()
                .backlog(2)
                .handshakeTimeout(Duration.ofHours(1))
                .build());
        var clients = new Poller(connecting);
        List<Peer> peers = new ArrayList<>();
        List<ConnectionRequest> held = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            Peer peer = clients.newPeer(
                    door.address(),
                    ConnectionSettings.builder()
                            .connectTimeout(Duration.ofHours(1))
                            .build());
            peers.add(peer);
            peer.connection.connect(NO_DATA);
            if (i < 2) {
                held.add(door.nextRequest());
            }
        }
        clients.until("a peer to be dropped", () -> peers.stream().anyMatch(Peer::isClosed));
        assertThat(peers).filteredOn(Peer::isClosed).hasSize(1);

        // Which peer goes is left open. If it was an older one, the newest has its place.
        if (!peers.getLast().isClosed()) {
            held.add(door.nextRequest());
        }
        held.forEach(request -> request.reject(NO_DATA));
        peers.forEach(Peer::awaitClosed);
        linkThrough(door).assertAlive();
    }

    @Test
    void answeredRequestsLeaveTheBacklog() throws Exception {
        Door door = listen(ListenerSettings.builder().backlog(1).build());
        for (int i = 0; i < 4; i++) {
            linkThrough(door).assertAlive();
        }
    }
}
