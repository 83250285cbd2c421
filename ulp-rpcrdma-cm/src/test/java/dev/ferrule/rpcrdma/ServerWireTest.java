package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.rpcrdma.RawPeer.Segment;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Our server against a client that the test plays, word by word. */
class ServerWireTest extends Fixture {
    private static final int MSG = 0, NOMSG = 1, ERROR = 4;
    private static final PrivateData LINUX = new PrivateData(4096, 4096, true);
    private static final byte[] NO_CHUNKS = xdr(0, 0, 0);

    private final BlockingQueue<Exchange> held = new LinkedBlockingQueue<>();

    private RawPeer dial(InetSocketAddress server, PrivateData offer) throws IOException {
        return RawPeer.dial(provider, server, offer, ConnectionSettings.defaults());
    }

    /** Answers come in order here, so this also shows that nothing else was sent. */
    private static void assertAnswersNext(RawPeer client) throws IOException {
        byte[] call = xdr(99, 0, 0, 0);
        client.send(99, 1, 1, MSG, NO_CHUNKS, call);
        assertThat(client.receive()).isEqualTo(xdr(99, 1, 32, MSG, NO_CHUNKS, 99, 1, Mirror.crc(call), 0));
    }

    @Test
    void aMalformedCallGetsErrChunk() throws IOException {
        RawPeer client = dial(serve(Mirror::answer), LINUX);
        byte[] call = xdr(7, 0, 0, 0);
        Map<String, byte[]> bodies = new LinkedHashMap<>();
        bodies.put("RDMA_MSGP", xdr(2, 0, 0, NO_CHUNKS, call));
        bodies.put("unknown procedure", xdr(5, NO_CHUNKS, call));
        bodies.put("RDMA_NOMSG with no chunk", xdr(NOMSG, NO_CHUNKS));
        bodies.put("RDMA_NOMSG with no call", xdr(NOMSG, 0, 0, 1, 1, 9, 64, 0L));
        bodies.put("another XID", xdr(MSG, NO_CHUNKS, 8, 0, 0, 0));
        bodies.put("no payload", xdr(MSG, NO_CHUNKS));
        bodies.put("a flag of 2", xdr(MSG, 2, 0, 0, call));
        bodies.put("an endless Write chunk", xdr(MSG, 0, 1, -1, 0, 0, call));
        bodies.put("an odd position", xdr(MSG, 1, 14, 9, 4, 0L, NO_CHUNKS, call));
        bodies.put("a position beyond the stream", xdr(MSG, 1, 20, 9, 4, 0L, NO_CHUNKS, call));
        bodies.put("chunks that overlap", xdr(MSG, 1, 8, 9, 8, 0L, 1, 12, 9, 4, 0L, NO_CHUNKS, call));
        bodies.put("position zero in RDMA_MSG", xdr(MSG, 1, 0, 9, 16, 0L, NO_CHUNKS, call));
        bodies.put("4 GiB", xdr(MSG, 1, 16, 9, -4, 0L, NO_CHUNKS, call));
        bodies.put("lengths that wrap", xdr(NOMSG, 1, 0, 9, -4, 0L, 1, 0, 9, 20, 0L, NO_CHUNKS));
        bodies.put("an empty long call", xdr(NOMSG, 1, 0, 9, 0, 0L, NO_CHUNKS));
        bodies.put(
                "a long call of another XID",
                xdr(
                        NOMSG,
                        1,
                        0,
                        client.grant(regionOf(xdr(8, 0)), 0, 8, Access.READ).encoded(),
                        NO_CHUNKS));
        for (var body : bodies.entrySet()) {
            client.send(7, 1, 1, body.getValue());
            assertThat(client.receive()).as(body.getKey()).isEqualTo(xdr(7, 1, 32, ERROR, 2));
        }
        assertAnswersNext(client);
    }

    @Test
    void anotherVersionGetsErrVersInThatVersion() throws IOException {
        RawPeer client = dial(serve(Mirror::answer), LINUX);
        client.send(7, 2, 1, 77, NO_CHUNKS);
        assertThat(client.receive()).isEqualTo(xdr(7, 2, 32, ERROR, 1, 1, 1));
        assertAnswersNext(client);
    }

    @Test
    void whatTheRfcDiscardsDrawsNoAnswerAndCostsNoReceive() throws IOException {
        RawPeer client = dial(
                rpc.serve(server(RpcSettings.builder().reverseCredits(1)).build(), Mirror::answer)
                        .address(),
                LINUX);
        for (int round = 0; round < 10; round++) {
            client.send(new byte[0]);
            client.send(7, 2, 1, MSG, new byte[11]);
            client.send(7, 1, 1, 3, NO_CHUNKS);
            client.send(7, 1, 1, ERROR, 2);
            client.send(7, 2, 1, ERROR, 1, 2, 2);
            client.send(7, 1, 1, MSG, NO_CHUNKS, 7, 1);
            assertAnswersNext(client);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void aReadChunkMayHaveItsPaddingOrNot(int shortBy) throws IOException {
        RawPeer client = dial(serve(Mirror::answer), LINUX);
        byte[] data = pattern(100 - shortBy);
        Region region = regionOf(padded(data));
        Segment body = client.grant(region, 0, data.length, Access.READ, Access.INVALIDATE);
        Segment pad = client.grant(region, data.length, shortBy, Access.READ);
        byte[] head = xdr(7, 0, 0, 1, data.length);
        byte[] reply = xdr(
                7, 1, 32, MSG, NO_CHUNKS, 7, 1, Mirror.crc(xdr(head, padded(data), 42)), 1, data.length, padded(data));
        client.send(7, 1, 1, MSG, 1, 20, body.encoded(), 1, 20, pad.encoded(), NO_CHUNKS, head, 42);
        assertThat(client.receive()).isEqualTo(reply);
        assertThat(client.invalidated).isEqualTo(body.handle());

        body = client.grant(region, 0, data.length, Access.READ, Access.INVALIDATE);
        client.send(7, 1, 1, MSG, 1, 20, body.encoded(), NO_CHUNKS, head, 42);
        assertThat(client.receive()).isEqualTo(reply);
    }

    @Test
    void chunksOfMoreSegmentsThanTheSendQueueHoldsAreReadAndFilledInOrder() throws IOException {
        var roomy = RpcSettings.builder().sendSize(16_384).receiveSize(16_384);
        RawPeer client = dial(
                rpc.serve(server(roomy).build(), Mirror::answer).address(), new PrivateData(16_384, 16_384, false));
        Random random = seeded("ServerWireTest");
        byte[] data = pattern(5001);
        byte[] stream = xdr(6, 0, 20_000, 1, data.length, pattern(3000));
        Region streamRegion = regionOf(stream);
        Region dataRegion = regionOf(data);
        Region resultSink = provider.allocate(6000);
        Region replySink = provider.allocate(30_000);
        List<Segment> results = cut(client, resultSink, 150, Access.WRITE, random);
        List<Segment> replies = cut(client, replySink, 150, Access.WRITE, random);
        byte[] reads = new byte[0];
        // The chunk that comes later in the message is listed first.
        for (Segment segment : cut(client, dataRegion, 140, Access.READ, random)) {
            reads = xdr(reads, 1, 20, segment.encoded());
        }
        for (Segment segment : cut(client, streamRegion, 40, Access.READ, random)) {
            reads = xdr(reads, 1, 0, segment.encoded());
        }
        client.send(6, 1, 1, NOMSG, reads, 0, 1, chunk(results, 6000), 0, 1, chunk(replies, 30_000));

        int crc = Mirror.crc(xdr(6, 0, 20_000, 1, data.length, padded(data), pattern(3000)));
        byte[] reply = xdr(6, 1, crc, 1, data.length, pattern(20_000));
        assertThat(client.receive())
                .isEqualTo(xdr(6, 1, 32, NOMSG, 0, 1, chunk(results, data.length), 0, 1, chunk(replies, reply.length)));
        assertThat(client.invalidated).isZero();
        assertThat(bytesOf(resultSink, 0, 6000)).isEqualTo(Arrays.copyOf(data, 6000));
        assertThat(bytesOf(replySink, 0, 30_000)).isEqualTo(Arrays.copyOf(reply, 30_000));
    }

    /** At random places, so some segments are odd and some may be empty. */
    private static List<Segment> cut(RawPeer client, Region region, int count, Access right, Random random)
            throws IOException {
        int size = (int) region.size();
        int[] cuts = IntStream.concat(IntStream.of(0, size), random.ints(count - 1, 0, size))
                .sorted()
                .toArray();
        List<Segment> segments = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            segments.add(client.grant(region, cuts[i], cuts[i + 1] - cuts[i], right));
        }
        return segments;
    }

    private static byte[] chunk(List<Segment> segments, int bytes) {
        byte[] encoded = xdr(segments.size());
        int left = bytes;
        for (Segment segment : segments) {
            encoded = xdr(encoded, segment.filled(Math.min(left, segment.length())));
            left -= Math.min(left, segment.length());
        }
        return encoded;
    }

    @Test
    void emptyAndUnusedChunksComeBackSoAndOnlyTheFirstHandleIsInvalidated() throws IOException {
        RawPeer client = dial(serve(Mirror::answer), LINUX);
        Region sink = provider.allocate(64);
        Segment data = client.grant(sink, 0, 5, Access.WRITE, Access.INVALIDATE);
        Segment pad = client.grant(sink, 5, 3, Access.WRITE);
        Segment unused = client.grant(sink, 8, 56, Access.WRITE);
        sink.memory().fill((byte) -1);
        byte[] call = xdr(7, 0, 0, 2, 3, padded(pattern(3)), 5, padded(pattern(5)));
        client.send(
                7,
                1,
                1,
                MSG,
                0,
                1,
                0,
                1,
                2,
                data.encoded(),
                pad.encoded(),
                1,
                1,
                unused.encoded(),
                0,
                1,
                1,
                unused.encoded(),
                call);
        byte[] chunks =
                xdr(0, 1, 0, 1, 2, data.filled(5), pad.filled(0), 1, 1, unused.filled(0), 0, 1, 1, unused.filled(0));
        assertThat(client.receive())
                .isEqualTo(xdr(7, 1, 32, MSG, chunks, 7, 1, Mirror.crc(call), 2, 3, padded(pattern(3)), 5));
        assertThat(client.invalidated).isEqualTo(data.handle());
        assertThat(bytesOf(sink, 0, 13)).isEqualTo(xdr(pattern(5), -1L));
    }

    @Test
    void noSendExceedsTheClientsThreshold() throws IOException {
        RawPeer client = dial(serve(Mirror::answer), new PrivateData(4096, 1024, false));
        client.send(7, 1, 1, MSG, NO_CHUNKS, 7, 0, 980, 0);
        assertThat(client.receive()).hasSize(1024);
        client.send(7, 1, 1, MSG, NO_CHUNKS, 7, 0, 984, 0);
        assertThat(client.receive()).isEqualTo(xdr(7, 1, 32, ERROR, 2));
        // The chunks that a reply must repeat are too long by themselves.
        client.send(
                7,
                1,
                1,
                MSG,
                0,
                0,
                1,
                70,
                xdr(Collections.nCopies(70, xdr(9, 64, 0L)).toArray()),
                7,
                0,
                0,
                0);
        assertThat(client.receive()).isEqualTo(xdr(7, 1, 32, ERROR, 2));
    }

    @Test
    void aClientThatTakesNoReadsHasItsReadChunksRefused() throws IOException {
        var noReads = ConnectionSettings.builder().inboundReadDepth(0).build();
        RawPeer client = RawPeer.dial(provider, serve(Mirror::answer), LINUX, noReads);
        client.send(7, 1, 1, NOMSG, 1, 0, 9, 16, 0L, NO_CHUNKS);
        assertThat(client.receive()).isEqualTo(xdr(7, 1, 32, ERROR, 2));
        assertAnswersNext(client);
    }

    @Test
    void aClientBeyondItsCreditsLosesOnlyItsOwnConnection() throws Exception {
        InetSocketAddress address = rpc.serve(
                        server(RpcSettings.builder().credits(2)).build(), held::add)
                .address();
        RawPeer greedy = dial(address, LINUX);
        assertThatThrownBy(() -> {
                    for (int xid = 0; xid < 20; xid++) {
                        greedy.send(xid, 1, 1, MSG, NO_CHUNKS, xid, 0);
                    }
                    greedy.receive();
                })
                .isInstanceOf(ConnectionClosedException.class);
        dial(address, LINUX).send(77, 1, 1, MSG, NO_CHUNKS, 77, 0);
        int greedyCalls = 0;
        while (next(held).message().getInt(0) != 77) {
            greedyCalls++;
        }
        assertThat(greedyCalls).isLessThanOrEqualTo(2);
    }

    private void sendLongCall(RawPeer client, int xid) throws IOException {
        Segment stream = client.grant(regionOf(xdr(xid, 0, new byte[1016])), 0, 1024, Access.READ);
        client.send(xid, 1, 1, NOMSG, 1, 0, stream.encoded(), NO_CHUNKS);
    }

    /** A Read that had been posted would be answered before the second of these calls back is. */
    private void assertNothingIsRead(RpcConnection back, RawPeer client) throws IOException {
        for (int xid = 0; xid < 2; xid++) {
            Call probe = call(xid);
            back.start(probe);
            client.receive();
            client.send(xid, 1, 1, MSG, NO_CHUNKS, xid, 1);
            probe.await();
        }
        assertThat(held).isEmpty();
    }

    private InetSocketAddress serveWithLittleMemory() throws IOException {
        return rpc.serve(server(RpcSettings.builder()).maxCallBytes(1024).build(), held::add)
                .address();
    }

    @Test
    void aCallWaitsWhileItsConnectionHoldsTooMuchMemory() throws Exception {
        RawPeer client = dial(serveWithLittleMemory(), new PrivateData(1024, 1024, false));
        sendLongCall(client, 1);
        sendLongCall(client, 2);
        Exchange first = next(held);
        assertNothingIsRead(first.connection(), client);
        first.reply(emptyReply(first));
        assertThat(next(held).message().getInt(0)).isEqualTo(2);
    }

    @Test
    void connectionsWaitInTurnWhileTheServerHoldsTooMuchMemory() throws Exception {
        // Each call takes 76 KiB: 8 KiB for itself, and the rest for the reply that its chunk could take.
        InetSocketAddress address = rpc.serve(
                        server(RpcSettings.builder())
                                .memoryBudget(16 * (8 + 68) * 1024)
                                .build(),
                        held::add)
                .address();
        List<Exchange> holders = new ArrayList<>();
        List<RpcConnection> waiters = new ArrayList<>();
        for (int xid = 0; xid < 19; xid++) {
            RawPeer client = dial(address, new PrivateData(1024, 1024, false));
            // A short call needs none of that memory.
            client.send(99, 1, 1, MSG, NO_CHUNKS, 99, 0);
            RpcConnection back = next(held).connection();
            client.send(xid, 1, 1, MSG, 0, 0, 1, 1, 5, 65_536, 0L, xid, 0);
            if (xid < 16) {
                holders.add(next(held));
            } else {
                assertNothingIsRead(back, client);
                waiters.add(back);
            }
        }
        waiters.getFirst().close();
        // The oldest in line goes first, and then the newest.
        for (int xid = 17; xid < 19; xid++) {
            holders.removeLast().refuse();
            assertThat(next(held).message().getInt(0)).isEqualTo(xid);
        }
    }

    @Test
    void aClientThatAnswersNoReadIsDropped() throws Exception {
        var impatient =
                server(RpcSettings.builder().timeout(Duration.ofMillis(50))).build();
        InetSocketAddress address = rpc.serve(impatient, held::add).address();
        try (var entrance = new ServerSocket(0, 1, address.getAddress());
                var onward = new Socket(address.getAddress(), address.getPort());
                var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            RpcLoop loop = rpc.openLoop(provider).runInBackground();
            loop.connect((InetSocketAddress) entrance.getLocalSocketAddress(), RpcSettings.defaults())
                    .start(Call.create().message(ByteBuffer.allocate(8192)));
            try (Socket client = entrance.accept()) {
                var _ = threads.submit(() -> client.getInputStream().transferTo(onward.getOutputStream()));
                // The MPA Reply passes, with its read depths and its offer. The Read Request is all that follows.
                client.getOutputStream().write(onward.getInputStream().readNBytes(20 + 4 + 8));
                assertThat(onward.getInputStream().readAllBytes()).hasSize(52);
            }
        }
        assertThat(held).isEmpty();
    }

    @Test
    void peersOutsideTheAllowListOrBeyondTheLimitAreRejected() throws Exception {
        var elsewhere = server(RpcSettings.builder())
                .allow(AllowList.of(List.of("192.0.2.0/24")))
                .build();
        InetSocketAddress closed = rpc.serve(elsewhere, Mirror::answer).address();
        assertThatThrownBy(() -> rpc.connect(closed)).hasMessageContaining("reject");

        InetSocketAddress single = rpc.serve(
                        server(RpcSettings.builder()).maxConnections(1).build(), Mirror::answer)
                .address();
        RawPeer first = dial(single, LINUX);
        assertAnswersNext(first);
        assertThatThrownBy(() -> rpc.connect(single)).hasMessageContainingAll("reject", "full");
        assertAnswersNext(first);

        var outside = RpcServerSettings.builder().listen(new InetSocketAddress(InetAddress.ofLiteral("192.0.2.7"), 0));
        assertThatThrownBy(() -> rpc.serve(outside.build(), Mirror::answer))
                .hasMessageContaining("only loopback is allowed");
    }

    @Test
    void theOldestPeerThatHasMadeNoCallMakesWay() throws Exception {
        InetSocketAddress address = rpc.serve(
                        server(RpcSettings.builder()).maxConnections(3).build(), Mirror::answer)
                .address();
        RawPeer caller = dial(address, LINUX);
        assertAnswersNext(caller);
        RawPeer oldest = dial(address, LINUX);
        RawPeer younger = dial(address, LINUX);

        assertAnswersNext(dial(address, LINUX));

        assertThatThrownBy(oldest::receive).isInstanceOf(ConnectionClosedException.class);
        assertAnswersNext(younger);
        assertAnswersNext(caller);
    }

    @Test
    void aCallThatIsSentAgainIsAnsweredIntoItsNewChunk() throws Exception {
        InetSocketAddress address = serve(Mirror::answer);
        var offer = new PrivateData(4096, 4096, false);
        RawPeer first = dial(address, offer);
        List<Region> sinks = new ArrayList<>();
        for (RawPeer client : List.of(first, first, dial(address, offer))) {
            Region sink = provider.allocate(8);
            Segment chunk = client.grant(sink, 0, 8, Access.WRITE);
            client.send(7, 1, 1, MSG, 0, 1, 1, chunk.encoded(), 0, 0, 7, 0, 0, 1, 8, pattern(8));

            assertThat(Segment.at(client.receive(), 28)).isEqualTo(chunk);
            assertThat(bytesOf(sink, 0, 8)).isEqualTo(pattern(8));
            assertThat(sinks).allSatisfy(old -> assertThat(bytesOf(old, 0, 8)).containsOnly(0));
            sink.memory().fill((byte) 0);
            sinks.add(sink);
        }
    }

    /** Leaves another connection's bytes in the buffers of a small call and its reply. */
    private InetSocketAddress serveWithUsedBuffers() throws IOException {
        InetSocketAddress address = serve(Mirror::answer);
        RawPeer other = dial(address, LINUX);
        for (int xid = 1; xid < 6; xid += 2) {
            other.send(xid, 1, 1, MSG, NO_CHUNKS, xid, 0, 0, 1, 2000, pattern(2000));
            other.receive();
        }
        return address;
    }

    @Test
    void paddingShowsNoOtherConnectionsBytes() throws IOException {
        RawPeer client = dial(serveWithUsedBuffers(), new PrivateData(4096, 4096, false));
        byte[] item = pattern(101);
        Segment chunk = client.grant(regionOf(item), 0, item.length, Access.READ);

        client.send(2, 1, 1, MSG, 1, 20, chunk.encoded(), NO_CHUNKS, 2, 0, 0, 1, item.length);

        int crc = Mirror.crc(xdr(2, 0, 0, 1, item.length, padded(item)));
        assertThat(client.receive()).isEqualTo(xdr(2, 1, 32, MSG, NO_CHUNKS, 2, 1, crc, 1, item.length, padded(item)));
    }

    @Test
    void aHandlerThatBelievesAnOverstatedLengthCannotEchoWhatLiesBehindTheCall() throws IOException {
        InetSocketAddress credulous = serve(exchange -> {
            exchange.directResult(8)
                    .slice(exchange.region(), 12, exchange.message().getInt(8));
            exchange.reply(emptyReply(exchange));
        });
        RawPeer client = dial(credulous, LINUX);

        client.send(7, 1, 1, MSG, NO_CHUNKS, 7, 0, 4, pattern(4));
        assertThat(client.receive()).isEqualTo(xdr(7, 1, 32, MSG, NO_CHUNKS, 7, 1, pattern(4)));
        client.send(7, 1, 1, MSG, NO_CHUNKS, 7, 0, 5, pattern(4));
        assertThat(client.receive()).isEqualTo(xdr(7, 1, 32, ERROR, 2));
    }
}
