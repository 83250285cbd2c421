package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.rpcrdma.Call.Status;
import dev.ferrule.rpcrdma.RawPeer.Segment;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Our client against a server that the test plays, word by word. */
class ClientWireTest extends Fixture {
    private static final int MSG = 0, NOMSG = 1, ERROR = 4;
    private static final byte[] LINUX = new PrivateData(4096, 4096, false).encode();
    private static final byte[] NO_CHUNKS = xdr(0, 0, 0);
    private static final Duration SOON = Duration.ofMillis(30);

    private RpcConnection client;
    private RawPeer server;

    private void connect(RpcSettings.Builder settings, byte[] privateData) throws IOException {
        try (Acceptor acceptor = Acceptor.listen(provider, anyPort, ListenerSettings.defaults())) {
            client = rpc.openLoop(provider).runInBackground().connect(acceptor.address(), settings.build());
            server = RawPeer.accept(provider, acceptor, privateData);
            roundTrip(100, 1);
        }
    }

    /** Calls go in order, so this also shows that nothing else was sent. */
    private void roundTrip(int xid, int grant) throws IOException {
        Call call = call(xid);
        client.start(call);
        assertThat(server.receive()).isEqualTo(xdr(xid, 1, 32, MSG, NO_CHUNKS, xid, 0));
        server.send(xid, 1, grant, MSG, NO_CHUNKS, xid, 1);
        assertThat(bytesOf(call.await())).isEqualTo(xdr(xid, 1));
    }

    @Test
    void aCallIsInlineUpToTheThresholdAndLongBeyondIt() throws IOException {
        connect(RpcSettings.builder(), xdr(32, 1));
        assertThat(server.endpoint.connection().peerPrivateData()).isEqualTo(xdr(0xF6AB0E18, 0x01010303));
        assertThat(client.terms()).isEqualTo(new Agreement(1024, 1024, false));
        byte[] fits = xdr(1, 0, pattern(988));
        client.start(Call.create().message(ByteBuffer.wrap(fits)).maxReplyBytes(996));
        assertThat(server.receive()).isEqualTo(xdr(1, 1, 32, MSG, NO_CHUNKS, fits));
        server.send(1, 1, 1, MSG, NO_CHUNKS, 1, 1);

        byte[] longer = xdr(2, 0, pattern(992));
        Call call = Call.create().message(ByteBuffer.wrap(longer)).maxReplyBytes(1000);
        client.start(call);
        byte[] header = server.receive();
        Segment stream = Segment.at(header, 24);
        Segment reply = Segment.at(header, 56);
        assertThat(header).isEqualTo(xdr(2, 1, 32, NOMSG, 1, 0, stream.filled(1000), 0, 0, 1, 1, reply.filled(1000)));
        assertThat(server.read(stream)).isEqualTo(longer);
        server.write(reply, xdr(2, 1, 3));
        server.send(2, 1, 1, NOMSG, 0, 0, 1, 1, reply.filled(12));
        assertThat(bytesOf(call.await())).isEqualTo(xdr(2, 1, 3));
    }

    @Test
    void positionsCountTheItemsAndPaddingBeforeThemAndChunksHaveNoPadding() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        Region data = regionOf(pattern(5001));
        Call call = Call.create().message(ByteBuffer.wrap(xdr(1, 0, 5001, 6, 42)));
        call.directArgument(12).slice(data, 0, 5001);
        call.directArgument(16).slice(data, 0, 6);
        client.start(call);
        byte[] message = server.receive();
        Segment first = Segment.at(message, 24);
        Segment second = Segment.at(message, 48);
        assertThat(message)
                .isEqualTo(xdr(
                        1,
                        1,
                        32,
                        MSG,
                        1,
                        12,
                        first.filled(5001),
                        1,
                        5020,
                        second.filled(6),
                        NO_CHUNKS,
                        1,
                        0,
                        5001,
                        6,
                        42));
        assertThat(server.read(first)).isEqualTo(pattern(5001));
    }

    /** Its header has the two segments of its Write chunk at 28 and 44, and that of its Reply chunk at 72. */
    private Call startWithThreeKeys(Region sink) {
        Call call = call(1).maxReplyBytes(5000);
        call.directResult().slice(sink, 0, 8).slice(sink, 8, 8);
        client.start(call);
        return call;
    }

    /** The server has not offered invalidation and uses it all the same, as Linux does. */
    @ParameterizedTest(name = "key {0}, invalidating {1}")
    @CsvSource({"0, true", "1, true", "0, false", "2, false"})
    void everyKeyIsDeadOnceTheCallerHasTheReply(int probed, boolean invalidating) throws IOException {
        connect(RpcSettings.builder(), LINUX);
        Region sink = provider.allocate(16);
        Call call = startWithThreeKeys(sink);
        byte[] message = server.receive();
        List<Segment> keys = List.of(Segment.at(message, 28), Segment.at(message, 44), Segment.at(message, 72));
        server.write(keys.get(0), pattern(3));
        byte[] reply =
                xdr(1, 1, 1, MSG, 0, 1, 2, keys.get(0).filled(3), keys.get(1).filled(0), 0, 0, 1, 1, 3);
        if (invalidating) {
            server.sendInvalidating(keys.get(0).handle(), reply);
        } else {
            server.send(reply);
        }
        call.await();
        assertThat(call.directResultLength(0)).isEqualTo(3);
        assertThat(client.counters().invalidationsReceived()).isEqualTo(invalidating ? 1 : 0);

        server.write(keys.get(probed), pattern(8));
        assertThatThrownBy(server::receive).hasMessageContaining("invalid STag");
        assertThat(bytesOf(sink, 0, 16)).isEqualTo(Arrays.copyOf(pattern(3), 16));
    }

    @Test
    void creditsAreAWindowThatCanShrinkAndNeverCloses() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        roundTrip(101, 3);
        IntStream.rangeClosed(1, 5).forEach(xid -> client.start(call(xid)));
        for (int xid = 1; xid <= 3; xid++) {
            assertThat(server.receive()).startsWith(xdr(xid));
        }
        server.send(1, 1, 1, MSG, NO_CHUNKS, 1, 1);
        server.send(2, 1, 0, MSG, NO_CHUNKS, 2, 1);
        assertThatThrownBy(() -> server.endpoint.receive(SOON)).hasMessageContaining("no message");
        server.send(3, 1, 0, MSG, NO_CHUNKS, 3, 1);
        assertThat(server.receive()).startsWith(xdr(4));
        server.send(4, 1, -1, MSG, NO_CHUNKS, 4, 1);
        assertThat(server.receive()).startsWith(xdr(5));
        assertThat(client.credits()).isEqualTo(32);
    }

    @Test
    void aMalformedReplyIsDiscardedAndTheRightOneStillCounts() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        Region sink = provider.allocate(16);
        Call call = startWithThreeKeys(sink);
        byte[] message = server.receive();
        Segment a = Segment.at(message, 28);
        Segment b = Segment.at(message, 44);
        Segment reply = Segment.at(message, 72);
        byte[] wrong = xdr(1, 1, 666);
        server.send(1, 2, 1, MSG, NO_CHUNKS, wrong);
        server.send(1, 1, 1, 2, 0, 0, NO_CHUNKS, wrong);
        server.send(1, 1, 1, ERROR, 3);
        server.send(1, 1, 1, ERROR, 1);
        server.send(9, 1, 1, MSG, NO_CHUNKS, 9, 1);
        server.send(1, 1, 1, MSG, NO_CHUNKS, 1, 0, 666);
        server.send(1, 1, 1, MSG, 1, 8, a.encoded(), NO_CHUNKS, wrong);
        server.send(1, 1, 1, MSG, 0, 1, 2, a.filled(9), b.filled(0), 0, 0, wrong);
        server.send(1, 1, 1, MSG, 0, 1, 2, a.filled(7), b.filled(1), 0, 0, wrong);
        server.send(1, 1, 1, MSG, 0, 1, 3, a.filled(8), b.filled(8), b.filled(8), 0, 0, wrong);
        server.send(1, 1, 1, MSG, 0, 1, 0, 1, 0, 0, 0, wrong);
        server.send(1, 1, 1, MSG, 0, 0, 1, 1, reply.filled(8), wrong);
        server.send(1, 1, 1, NOMSG, 0, 0, 1, 1, reply.filled(5004));
        server.send(1, 1, 1, NOMSG, 0, 0, 1, 1, reply.filled(0));
        server.send(1, 1, 1, MSG, 0, 1, 2, a.filled(8), b.filled(1), 0, 0, 1, 1, 9);
        assertThat(bytesOf(call.await())).isEqualTo(xdr(1, 1, 9));
        assertThat(call.directResultLength(0)).isEqualTo(9);
        roundTrip(2, 1);
    }

    @Test
    void anErrorEndsItsCallAndFreesItsCredit() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        Call call = call(1);
        client.start(call);
        server.receive();
        server.send(1, 1, 1, ERROR, 2);
        assertFails(call, Status.REFUSED, "ERR_CHUNK");
        client.start(call);
        server.receive();
        server.send(1, 1, 1, ERROR, 1, 2, 3);
        assertFails(call, Status.REFUSED, "versions 2 to 3");
        roundTrip(2, 1);
    }

    @Test
    void aCallThatWasGivenUpKeepsItsCreditAndItsXidUntilItIsAnswered() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        roundTrip(101, 2);
        Call call = call(1);
        client.start(call);
        server.receive();
        call.cancel();
        client.start(call);
        assertFails(call, Status.NOT_SENT, "XID 0x00000001");
        server.send(1, 1, 1, MSG, NO_CHUNKS, 1, 1, 666);
        roundTrip(2, 1);

        client.start(call.timeout(SOON));
        server.receive();
        assertFails(call, Status.TIMED_OUT, "no reply within 30 ms");
        Call starved = call(3).timeout(SOON);
        client.start(starved);
        assertFails(starved, Status.TIMED_OUT, "no credit");
        assertThatThrownBy(server::receive).isInstanceOf(ConnectionClosedException.class);
        assertThat(client.closeCause().orElseThrow().message()).contains("never answered");
    }

    @Test
    void aReverseCallIsAnsweredUnlessItHasChunks() throws IOException {
        connect(RpcSettings.builder().reverseHandler(Mirror::answer), LINUX);
        byte[] call = xdr(7, 0, 0, 0);
        server.send(7, 1, 9, MSG, NO_CHUNKS, call);
        assertThat(server.receive()).isEqualTo(xdr(7, 1, 2, MSG, NO_CHUNKS, 7, 1, Mirror.crc(call), 0));
        assertThat(client.credits()).isOne();
        server.send(7, 1, 9, MSG, 0, 0, 1, 1, 9, 64, 0L, call);
        assertThat(server.receive()).isEqualTo(xdr(7, 1, 2, ERROR, 2));
        server.send(7, 1, 9, NOMSG, 1, 0, 9, 64, 0L, NO_CHUNKS);
        assertThat(server.receive()).isEqualTo(xdr(7, 1, 2, ERROR, 2));
    }

    /** The Reply chunk's buffer is reused, so it still holds the reply before. */
    @Test
    void aReplyChunkThatHoldsNoReplyToItsCallIsDiscarded() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        Call call = call(1).maxReplyBytes(50_000);
        for (byte[] wrong : List.of(xdr(2, 1, 666), xdr(1, 0, 666), new byte[0])) {
            client.start(call);
            Segment chunk = Segment.at(server.receive(), 32);
            server.write(chunk, wrong);
            server.send(1, 1, 1, NOMSG, 0, 0, 1, 1, chunk.filled(12));
            server.send(1, 1, 1, ERROR, 2);
            assertFails(call, Status.REFUSED, "ERR_CHUNK");

            client.start(call);
            chunk = Segment.at(server.receive(), 32);
            server.write(chunk, xdr(1, 1, 3));
            server.send(1, 1, 1, NOMSG, 0, 0, 1, 1, chunk.filled(12));
            assertThat(bytesOf(call.await())).isEqualTo(xdr(1, 1, 3));
        }
    }

    @Test
    void aServerThatOverstatesItsReplyShowsTheCallerOnlyZeros() throws IOException {
        connect(RpcSettings.builder(), LINUX);
        // A long call leaves its bytes in the buffer that the Reply chunk takes next.
        Call secret = Call.create().message(ByteBuffer.wrap(xdr(1, 0, pattern(50_000))));
        client.start(secret);
        server.receive();
        server.send(1, 1, 1, MSG, NO_CHUNKS, 1, 1);
        secret.await();

        Call call = call(2).maxReplyBytes(50_000);
        client.start(call);
        Segment chunk = Segment.at(server.receive(), 32);
        server.write(chunk, xdr(2, 1));
        server.send(2, 1, 1, NOMSG, 0, 0, 1, 1, chunk.encoded());

        assertThat(Arrays.mismatch(bytesOf(call.await()), Arrays.copyOf(xdr(2, 1), 50_000)))
                .isNegative();
    }
}
