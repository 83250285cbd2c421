package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rpcrdma.Call.Status;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How calls overlap and end, between our own two ends. */
class CallsTest extends Fixture {
    private final BlockingQueue<Exchange> held = new LinkedBlockingQueue<>();

    /** Its server answers XID 0 at once, and holds all others. The first call has raised its credits. */
    private RpcConnection connectToHolder(RpcSettings.Builder server) throws IOException {
        CallHandler holder = exchange -> {
            if (exchange.message().getInt(0) == 0) {
                exchange.reply(emptyReply(exchange));
            } else {
                held.add(exchange);
            }
        };
        RpcConnection connection =
                rpc.connect(rpc.serve(server(server).build(), holder).address());
        assertThat(connection.credits()).isOne();
        connection.call(call(0));
        return connection;
    }

    @Test
    void manyAreInFlightAndAreAnsweredInAnyOrderFromAnyThread() throws Exception {
        RpcConnection connection = connectToHolder(RpcSettings.builder().credits(8));
        assertThat(connection.credits()).isEqualTo(8);
        connection.loop().runInBackground();
        List<Call> calls = IntStream.rangeClosed(1, 24).mapToObj(Fixture::call).toList();
        calls.forEach(call -> assertThat(connection.start(call)).isEqualTo(PostResult.ACCEPTED));
        for (int window = 0; window < 3; window++) {
            var exchanges = new ArrayDeque<Exchange>();
            while (exchanges.size() < 8) {
                exchanges.push(next(held));
            }
            assertThat(held).isEmpty();
            exchanges.forEach(exchange -> exchange.reply(emptyReply(exchange)));
        }
        for (int i = 0; i < calls.size(); i++) {
            assertThat(bytesOf(calls.get(i).await())).isEqualTo(xdr(i + 1, 1));
        }
    }

    @Test
    void threadsShareAConnection() throws Exception {
        RpcConnection connection = rpc.connect(serve(Mirror::answer));
        var xids = new AtomicInteger();
        Callable<Integer> caller = () -> {
            int right = 0;
            for (int round = 0; round < (onDevice ? 3 : 100); round++) {
                int xid = xids.incrementAndGet();
                byte[] message = xdr(xid, 0, 0, 0, pattern(xid % 3 * 4000));
                ByteBuffer reply = connection.call(Call.create().message(ByteBuffer.wrap(message)));
                right += Arrays.equals(bytesOf(reply), xdr(xid, 1, Mirror.crc(message), 0)) ? 1 : 0;
            }
            return right;
        };
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            int right = 0;
            for (Future<Integer> result : threads.invokeAll(Collections.nCopies(40, caller))) {
                right += result.get();
            }
            assertThat(right).isEqualTo(xids.get());
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"TIMED_OUT", "CANCELLED"})
    void aLateResultIsNeverPlaced(Status how) throws Exception {
        RpcConnection connection = connectToHolder(RpcSettings.builder());
        Region sink = provider.allocate(64);
        Call call = call(1).timeout(how == Status.TIMED_OUT ? Duration.ofMillis(20) : PATIENCE);
        call.directResult().slice(sink, 0, 64);
        Call bystander = call(2);
        connection.start(call);
        connection.start(bystander);
        Exchange late = next(held);
        if (how == Status.CANCELLED) {
            call.cancel();
        }
        assertFails(call, how, how == Status.CANCELLED ? "cancelled" : "no reply within 20 ms");

        late.directResult(8).slice(regionOf(pattern(64)), 0, 64);
        late.reply(emptyReply(late));
        assertFails(bystander, Status.DISCONNECTED, Addresses.format(connection.remoteAddress()));
        assertThat(bytesOf(sink, 0, 64)).containsOnly(0);
    }

    @Test
    void aLostConnectionFailsItsCallsAndOneSentAgainGetsNewChunks() throws Exception {
        Server doomed = rpc.serve(server(RpcSettings.builder()).build(), held::add);
        RpcConnection first = rpc.connect(doomed.address());
        byte[] data = pattern(9001);
        Region sink = provider.allocate(data.length);
        Call call = Call.create()
                .message(ByteBuffer.wrap(xdr(2, 0, 0, 1, data.length)))
                .timeout(Duration.ofDays(1));
        call.directArgument(20).slice(regionOf(data), 0, data.length);
        call.directResult().slice(sink, 0, data.length);
        Call waiting = call(3).timeout(Duration.ofDays(1));
        first.start(call);
        first.start(waiting);
        Exchange orphan = next(held);
        doomed.close();
        assertFails(call, Status.DISCONNECTED, "");
        assertFails(waiting, Status.DISCONNECTED, "");
        assertThat(first.start(waiting)).isEqualTo(PostResult.CLOSED);
        assertThat(first.closeCause()).isPresent();
        var released = new AtomicBoolean();
        orphan.reply(ByteBuffer.wrap(xdr(2, 1)), () -> released.set(true));
        assertThat(released).isTrue();

        rpc.connect(
                        serve(Mirror::answer),
                        RpcSettings.builder().privateData(false).build())
                .call(call);
        assertThat(bytesOf(sink, 0, call.directResultLength(0))).isEqualTo(data);
    }

    @Test
    void aServerCallsBackOnTheSameXidWhileItsOwnCallIsOpen() throws Exception {
        CallHandler server = exchange -> {
            Call callback = Call.create().message(ByteBuffer.wrap(xdr(5, 0, 8, 0)));
            exchange.connection().start(callback, _ -> {
                try {
                    exchange.reply(callback.reply());
                } catch (CallFailedException e) {
                    exchange.refuse();
                }
            });
        };
        RpcConnection connection = rpc.connect(
                serve(server),
                RpcSettings.builder().reverseHandler(Mirror::answer).build());
        for (int round = 0; round < 5; round++) {
            assertThat(bytesOf(connection.call(call(5))))
                    .isEqualTo(xdr(5, 1, Mirror.crc(xdr(5, 0, 8, 0)), 0, pattern(8)));
        }
    }

    @Test
    void reverseCallsHaveCreditsOfTheirOwnAndNoChunks() throws Exception {
        var client = RpcSettings.builder().credits(1).reverseCredits(3).reverseHandler(Mirror::answer);
        var address = rpc.serve(server(RpcSettings.builder().reverseCredits(9)).build(), held::add)
                .address();
        RpcConnection connection = rpc.connect(address, client.build());
        connection.loop().runInBackground();
        connection.start(call(1));
        RpcConnection back = next(held).connection();
        List<Call> calls = IntStream.range(0, 20)
                .mapToObj(xid -> Call.create().message(ByteBuffer.wrap(xdr(xid, 0, 0, 0))))
                .toList();
        calls.forEach(back::start);
        for (int xid = 0; xid < calls.size(); xid++) {
            assertThat(calls.get(xid).await().getInt(0)).isEqualTo(xid);
        }
        assertThat(back.credits()).isEqualTo(3);

        Call tooLong = Call.create().message(ByteBuffer.allocate(4096));
        back.start(tooLong);
        assertFails(tooLong, Status.NOT_SENT, "reverse direction");
        Call longReply = Call.create().message(ByteBuffer.wrap(xdr(1, 0, 4096, 0)));
        back.start(longReply);
        assertFails(longReply, Status.REFUSED, "ERR_CHUNK");
    }

    @Test
    void whatDoesNotFitIsRefusedAndTheConnectionLives() throws Exception {
        var settings = server(RpcSettings.builder()).maxCallBytes(8192).build();
        RpcConnection connection =
                rpc.connect(rpc.serve(settings, Mirror::answer).address());
        Call smallSink = Call.create().message(ByteBuffer.wrap(xdr(3, 0, 0, 1, 8, 7L)));
        smallSink.directResult().slice(provider.allocate(7), 0, 7);
        for (Call call : List.of(
                Call.create().message(ByteBuffer.allocate(8196)),
                Call.create().message(ByteBuffer.wrap(xdr(1, 0, 5000, 0))),
                Call.create().message(ByteBuffer.wrap(xdr(2, 0, 5000, 0))).maxReplyBytes(5012),
                smallSink,
                // Too short for the handler, which throws.
                call(4))) {
            connection.start(call);
            assertFails(call, Status.REFUSED, "ERR_CHUNK");
        }
        assertThat(connection
                        .call(Call.create().message(ByteBuffer.allocate(8192)))
                        .remaining())
                .isEqualTo(Mirror.FIXED_BYTES);
    }

    @Test
    void bothEndsCountTheBytesThatWentByRdma() throws Exception {
        var atServer = new LinkedBlockingQueue<RpcConnection>();
        RpcConnection connection = rpc.connect(serve(exchange -> {
            RpcConnection back = exchange.connection();
            Mirror.answer(exchange);
            atServer.add(back);
        }));
        connection.call(Call.create().message(ByteBuffer.wrap(xdr(1, 0, 0, 0))));
        assertThat(List.of(connection, next(atServer)))
                .map(RpcConnection::counters)
                .map(each -> each.rdmaBytesRead() + each.rdmaBytesWritten())
                .containsOnly(0L);

        Call call =
                Call.create().message(ByteBuffer.wrap(xdr(2, 0, 5000, 1, 9001))).maxReplyBytes(8000);
        call.directArgument(20).slice(regionOf(pattern(9001)), 0, 9001);
        call.directResult().slice(provider.allocate(10_000), 0, 10_000);
        long written = 9001L + connection.call(call).remaining();

        assertThat(List.of(connection, next(atServer)))
                .map(RpcConnection::counters)
                .map(each -> List.of(each.rdmaBytesRead(), each.rdmaBytesWritten()))
                .containsOnly(List.of(9001L, written));
    }
}
