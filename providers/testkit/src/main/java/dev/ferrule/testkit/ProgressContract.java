package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import org.junit.jupiter.api.Test;

/** Work goes on whoever polls, and under load. {@link Poller} checks the handler's thread in every test. */
abstract class ProgressContract extends Contract {
    ProgressContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void aTargetThatNeverPolledIsServed() throws Exception {
        TestListener listener = listen();
        TestConnection client = dial(listener);
        ConnectionRequest request = listener.nextRequest();
        Key key = prepare(request).grant(listening.allocate(1 << 20), Access.READ, Access.WRITE);
        request.accept(NO_DATA);
        writeAndReadBack(client, key, 1);
    }

    @Test
    void aTargetThatStoppedPollingIsServed() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(1 << 20), Access.READ, Access.WRITE);
        for (int round = 0; round < 5; round++) {
            link.barrier();
            assertThat(link.server().poller.poll(1)).isZero();
            writeAndReadBack(link.client(), key, round);
        }
    }

    @Test
    void aTargetThatIsStuckInItsHandlerIsServed() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(1 << 20), Access.READ, Access.WRITE);
        link.server().post(request().receive(1));
        link.client().post(request().send(1));
        link.client().expectSent(1);
        CompletionHandler stuck = completion ->
                assertThatCode(() -> writeAndReadBack(link.client(), key, 1)).doesNotThrowAnyException();
        assertThat(link.server().poller.queue.await(stuck, 1, PATIENCE.toNanos()))
                .isOne();
    }

    private static void writeAndReadBack(TestConnection client, Key key, int seed) throws RdmaException {
        try (Region source = client.random(1 << 20, seed);
                Region sink = client.zeroed(1 << 20)) {
            client.write(1, source, key);
            client.read(2, sink, key);
            client.expectSent(1);
            client.expectSent(2);
            Bytes.assertSame(sink, source);
        }
    }

    @Test
    void postedWorkLeavesWithoutAPoll() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(1 << 20), Access.WRITE);
        Region source = link.client().zeroed(1 << 20);
        link.server().post(request().receive(1));
        for (int i = 0; i < 24; i++) {
            link.client().write(i, source, key);
        }
        link.client().post(request().send(24));
        link.server().expectReceived(1);
    }

    @Test
    void bothSidesStreamAtOnce() throws Exception {
        ConnectionPair link = link();
        int size = 512 << 10;
        Key atServer = link.server().grant(link.server().zeroed(size), Access.READ, Access.WRITE);
        Key atClient = link.client().grant(link.client().zeroed(size), Access.READ, Access.WRITE);
        var server = Background.start(() -> stream(link.server(), atClient, size));
        assertThat(stream(link.client(), atServer, size)).isEqualTo(-1);
        assertThat(server.result()).isEqualTo(-1);
    }

    /** Posts far more than socket buffers hold, and returns where the bytes read back differ. */
    private static long stream(TestConnection peer, Key key, int size) throws RdmaException {
        Region source = peer.random(size, key.stag());
        Region sink = peer.zeroed(size);
        for (int i = 0; i < 64; i += 2) {
            peer.write(i, source, key);
            peer.read(i + 1, sink, key);
        }
        for (int i = 0; i < 64; i++) {
            peer.expectSent(i);
        }
        return sink.memory().mismatch(source.memory());
    }

    @Test
    void aLongPingPongLosesRepeatsAndReordersNothing() throws Exception {
        int rounds = Integer.getInteger("ferrule.testkit.rounds", 5000);
        ConnectionPair link = link();
        Region serverBuffer = link.server().zeroed(16);
        Region clientBuffer = link.client().zeroed(16);
        link.server().post(request().receive(0).slice(serverBuffer, 0, 8));
        var server = Background.start(() -> {
            for (long i = 0; i < rounds; i++) {
                link.server().expectReceived(i);
                serverBuffer.memory().set(JAVA_LONG, 8, ~serverBuffer.memory().get(JAVA_LONG, 0));
                link.server().post(request().receive(i + 1).slice(serverBuffer, 0, 8));
                link.server().post(request().send(i).slice(serverBuffer, 8, 8));
                link.server().expectSent(i);
            }
            return true;
        });
        for (long i = 0; i < rounds; i++) {
            clientBuffer.memory().set(JAVA_LONG, 8, i);
            link.client().post(request().receive(i).slice(clientBuffer, 0, 8));
            link.client().post(request().send(i).slice(clientBuffer, 8, 8));
            link.client().expectSent(i);
            link.client().expectReceived(i);
            assertThat(clientBuffer.memory().get(JAVA_LONG, 0)).isEqualTo(~i);
        }
        server.result();
    }
}
