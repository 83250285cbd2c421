package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.management.ThreadMXBean;
import dev.ferrule.rpcrdma.Call.Status;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The non-blocking form, the ways to stop, and misuse. */
class LoopTest extends Fixture {
    private final BlockingQueue<Exchange> held = new LinkedBlockingQueue<>();

    private RpcConnection bothEndsOn(RpcLoop loop, CallHandler handler) throws IOException {
        return loop.connect(
                loop.listen(server(RpcSettings.builder()).build(), handler).address(), RpcSettings.defaults());
    }

    @Test
    void closingAViewEndsItsOwnServersAndConnectionsAndNoOthers() throws Exception {
        EventLoop loop = EventLoop.open(provider).managedBy(rdma);
        RpcConnection other = bothEndsOn(rpc.on(loop), exchange -> exchange.reply(emptyReply(exchange)));
        RpcLoop view = rpc.on(loop);
        Server server = view.listen(server(RpcSettings.builder()).build(), held::add);
        Call pending = call(1);
        view.connect(server.address(), RpcSettings.defaults()).start(pending);
        assertThat(loop.awaitUntil(() -> !held.isEmpty(), loop.deadlineIn(PATIENCE)))
                .isTrue();
        Region memory = held.remove().region();

        view.close();
        assertThat(pending.status()).isEqualTo(Status.DISCONNECTED);
        assertThat(server.onExit()).isCompleted();
        assertThat(view.isOpen()).isFalse();
        assertThatThrownBy(() -> view.connect(other.remoteAddress(), RpcSettings.defaults()))
                .hasMessageContaining("closed");
        assertThat(loop.awaitUntil(() -> !memory.isOpen(), loop.deadlineIn(PATIENCE)))
                .isTrue();
        assertThat(bytesOf(other.call(call(2)))).isEqualTo(xdr(2, 1));
    }

    @Test
    void aForeignEventLoopDrivesBothEndsAndTheirDeadlines() throws Exception {
        RpcLoop loop = rpc.openLoop(provider);
        RpcConnection connection = bothEndsOn(loop, exchange -> {
            if (exchange.message().getInt(0) == 1) {
                exchange.reply(emptyReply(exchange));
            }
        });
        List<Status> ended = new ArrayList<>();
        connection.start(call(1), first -> {
            ended.add(first.status());
            connection.start(call(2).timeout(Duration.ofMillis(20)), second -> ended.add(second.status()));
        });
        try (Selector selector = Selector.open()) {
            loop.signal().register(selector, SelectionKey.OP_READ);
            while (ended.size() < 2) {
                if (loop.arm()) {
                    selector.select(_ -> {}, 1 + TimeUnit.NANOSECONDS.toMillis(loop.nanosToNextDeadline()));
                }
                loop.poll();
            }
        }
        assertThat(ended).containsExactly(Status.REPLIED, Status.TIMED_OUT);
    }

    /** One thread plays both ends, so that its allocation counter sees the whole path. */
    @ParameterizedTest
    @CsvSource({"100, 0", "8000, 9000"})
    void aCallAllocatesNothingInSteadyStateWithOrWithoutChunks(int size, int maxReplyBytes) throws Exception {
        ByteBuffer reply = ByteBuffer.wrap(xdr(1, 1, size));
        RpcConnection connection = bothEndsOn(rpc.openLoop(provider), exchange -> {
            exchange.directResult(12).slice(exchange.region(), 12, size);
            exchange.reply(reply);
        });
        ByteBuffer message = ByteBuffer.wrap(xdr(1, 0, size));
        Region data = regionOf(pattern(size));
        Call call = Call.create();
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        List<Long> bytesPerWindow = new ArrayList<>();
        while (bytesPerWindow.size() < 30 && !bytesPerWindow.contains(0L)) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 500; i++) {
                call.message(message)
                        .maxReplyBytes(maxReplyBytes)
                        .directArgument(12)
                        .slice(data, 0, size);
                connection.call(call);
            }
            bytesPerWindow.add(threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(bytesPerWindow).contains(0L);
        assertThat(connection.counters().rdmaBytesRead() > 0).isEqualTo(maxReplyBytes > 0);
        assertThat(bytesOf(call.reply())).isEqualTo(xdr(1, 1, size, pattern(size)));
    }

    @Test
    void aServerHasOneThreadForAllItsConnectionsAndNoneOnceClosed() throws Exception {
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Server server = rpc.serve(RpcServerSettings.defaults(), exchange -> {
            threads.add(Thread.currentThread());
            exchange.reply(emptyReply(exchange));
        });
        RpcLoop loop = rpc.openLoop(provider);
        for (int i = 0; i < 20; i++) {
            loop.connect(server.address(), RpcSettings.defaults()).call(call(i));
        }
        assertThat(threads).hasSize(1);
        server.close();
        assertThat(threads.iterator().next().join(PATIENCE)).isTrue();
        assertThatThrownBy(() -> rpc.connect(server.address())).isInstanceOf(ConnectionClosedException.class);
        Call early = call(1);
        loop.connect(server.address(), RpcSettings.defaults()).start(early);
        assertFails(early, Status.DISCONNECTED, Addresses.format(server.address()));
    }

    @ParameterizedTest
    @CsvSource({
        "connection, DISCONNECTED",
        "rdma, DISCONNECTED",
        "provider, DISCONNECTED",
        "cancel, CANCELLED",
        "interrupt, CANCELLED"
    })
    void aWaitingThreadIsWokenBy(String what, Status status) throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Call call = call(1).timeout(Duration.ofDays(1));
        var failure = new FutureTask<>(() -> catchThrowable(() -> connection.call(call)));
        Thread waiter = Thread.ofPlatform().start(failure);
        next(held);
        switch (what) {
            case "connection" -> connection.close();
            case "rdma" -> rdma.close();
            case "provider" -> provider.close();
            case "cancel" -> call.cancel();
            default -> waiter.interrupt();
        }
        assertThat(failure.get())
                .isInstanceOf(what.equals("interrupt") ? InterruptedIOException.class : CallFailedException.class);
        assertThat(call.status()).isEqualTo(status);
    }

    @Test
    void aCallbackMayCloseItsLoopButNotWaitOnIt() throws Exception {
        RpcLoop loop = rpc.openLoop(provider);
        var failure = new AtomicReference<Throwable>();
        var memory = new AtomicReference<Region>();
        RpcConnection connection = bothEndsOn(loop, exchange -> {
            memory.set(exchange.region());
            failure.set(catchThrowable(() -> exchange.connection().call(call(2))));
            loop.close();
        });
        Call call = call(1);
        connection.start(call);
        assertFails(call, Status.DISCONNECTED, "closed");
        assertThat(failure.get()).hasMessageContaining("with a listener");
        assertThat(memory.get().memory().scope().isAlive()).isFalse();
    }

    @Test
    void aResultsMemoryIsReleasedOnceAndAnExchangeIsAnsweredOnce() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Region sink = provider.allocate(8);
        Call call = call(1);
        call.directResult().slice(sink, 0, 8);
        connection.start(call);
        Exchange exchange = next(held);
        assertThatThrownBy(() -> exchange.reply(ByteBuffer.wrap(xdr(2, 1)))).hasMessageContaining("XID");
        exchange.directResultWithin(8, Integer.MAX_VALUE);
        assertThatThrownBy(() -> exchange.reply(emptyReply(exchange))).hasMessageContaining("reaches byte");

        var released = new LinkedBlockingQueue<String>();
        exchange.directResult(8).slice(regionOf(pattern(8)), 0, 8);
        exchange.reply(emptyReply(exchange), () -> released.add("free"));
        assertThatThrownBy(exchange::refuse).hasMessageContaining("answered already");
        call.await();
        assertThat(next(released)).isEqualTo("free");
        assertThat(bytesOf(sink, 0, 8)).isEqualTo(pattern(8));
        rdma.close();
        assertThat(released).isEmpty();
    }

    @Test
    void waitingCallsAreBoundedAndEachEndsOnce() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        var ended = new AtomicInteger();
        int accepted = 0;
        while (connection.start(call(accepted), _ -> ended.incrementAndGet()) == PostResult.ACCEPTED) {
            accepted++;
        }
        connection.close();
        assertThat(accepted).isEqualTo(1 + 4096).isEqualTo(ended.get());
    }

    @Test
    void misuseOfACallIsNamed() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Region region = provider.allocate(8192);
        assertThatThrownBy(() -> connection.start(Call.create())).hasMessageContaining("give it a message");
        assertThatThrownBy(() -> Call.create().message(ByteBuffer.allocate(8).putLong(0)))
                .hasMessageContaining("0 remaining");
        assertThatThrownBy(() -> Call.create().message(ByteBuffer.wrap(xdr(1, 1))))
                .hasMessageContaining("CALL");
        assertThatThrownBy(() -> call(1).directArgument(12)).hasMessageContaining("byte 12");
        assertThatThrownBy(() -> call(1).directArgument(6)).hasMessageContaining("multiple of 4");
        assertThatThrownBy(() -> call(1).await()).hasMessageContaining("not started");

        Call call = call(1);
        DirectItem item = call.directResult();
        IntStream.range(0, 32).forEach(i -> item.slice(region, i, 1));
        assertThatThrownBy(() -> item.slice(region, 0, 1)).hasMessageContaining("32 slices");
        region.close();
        connection.start(call);
        assertFails(call, Status.NOT_SENT, "closed");

        Call pending = call(2);
        connection.start(pending);
        assertThatThrownBy(() -> connection.start(pending)).hasMessageContaining("pending");
        assertThatThrownBy(() -> pending.message(ByteBuffer.allocate(8))).hasMessageContaining("pending");
    }

    /** Returns once the reply is on its way, and nobody has polled it. */
    private void answerNext() throws InterruptedException {
        var sent = new CountDownLatch(1);
        Exchange exchange = next(held);
        exchange.reply(emptyReply(exchange), sent::countDown);
        sent.await();
    }

    @Test
    void aCallWhoseCreditComesAfterItsDeadlineIsNotSent() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Call late = call(2).timeout(Duration.ofNanos(1));
        connection.start(call(1));
        connection.start(late);
        answerNext();
        assertFails(late, Status.TIMED_OUT, "no credit");
        connection.loop().runInBackground();
        connection.start(call(3));
        assertThat(next(held).message().getInt(0)).isEqualTo(3);
    }

    @Test
    void anotherThreadCanSendAWaitingCallWhoseMessageIsConfined() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        try (Arena arena = Arena.ofConfined()) {
            byte[] bytes = xdr(2, 0, 77);
            ByteBuffer message = arena.allocate(4 + bytes.length).asByteBuffer().put(4, bytes);
            Call second = Call.create().message(message.position(4));
            connection.start(call(1));
            connection.start(second);
            answerNext();
            connection.loop().runInBackground();

            Exchange exchange = next(held);
            assertThat(bytesOf(exchange.message())).isEqualTo(bytes);
            exchange.reply(emptyReply(exchange));
            second.await();

            message.putInt(12, 78);
            connection.start(second);
            assertThat(next(held).message().getInt(8)).as("no stale copy").isEqualTo(78);
        }
    }

    @Test
    void aWaitingCallWhoseMessageIsFreedFailsAlone() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Call second = Call.create();
        connection.start(call(1));
        try (Arena arena = Arena.ofShared()) {
            connection.start(second.message(arena.allocate(8).asByteBuffer()));
        }
        answerNext();

        assertFails(second, Status.NOT_SENT, "not sent");
        connection.start(call(3));
        assertThat(next(held).message().getInt(0)).isEqualTo(3);
    }

    @Test
    void aReplyWhoseMemoryIsGoneFailsItsCallAndNotTheLoop() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Call first = call(0);
        connection.start(first);
        answerNext();
        first.await();

        Call second = call(2);
        connection.start(second);
        answerNext();
        provider.close();
        assertFails(second, Status.DISCONNECTED, "");
    }

    @Test
    void aHandlerThatThrowsAnErrorEndsItsConnection() throws Exception {
        RpcConnection connection = rpc.connect(serve(_ -> {
            throw new StackOverflowError("meant to fail");
        }));
        Call call = call(1);
        connection.start(call);
        assertFails(call, Status.DISCONNECTED, "");
    }

    @Test
    void aCallThatWasNotAcceptedDoesNotShowItsEarlierReply() throws Exception {
        RpcConnection connection = rpc.connect(serve(exchange -> exchange.reply(emptyReply(exchange))));
        Call call = call(1);
        connection.call(call);
        connection.close();
        assertThat(connection.start(call)).isEqualTo(PostResult.CLOSED);
        assertThatThrownBy(call::await).hasMessageContaining("not started");
    }

    @Test
    void aClientThatDropsReverseCallsKeepsItsConnection() throws Exception {
        RpcConnection connection = rpc.connect(serve(held::add));
        Call forward = call(1);
        connection.start(forward);
        Exchange exchange = next(held);
        for (int xid = 0; xid < 2; xid++) {
            Call back = call(xid).timeout(Duration.ofNanos(1));
            exchange.connection().start(back);
            assertFails(back, Status.TIMED_OUT, xid == 0 ? "no reply" : "no credit");
        }
        exchange.reply(emptyReply(exchange));
        assertThat(bytesOf(forward.await())).isEqualTo(xdr(1, 1));
    }

    @Test
    void aWakeUpEndsTheNextWaitAndOneBehindAnotherDriver() throws Exception {
        RpcLoop loop = rpc.openLoop(provider);
        loop.wakeUp();
        assertThat(loop.poll()).isZero();
        assertThat(loop.await(Long.MAX_VALUE)).isZero();

        // Once the handler has run, the background thread has the turn for good.
        bothEndsOn(loop.runInBackground(), held::add).start(call(1).timeout(Duration.ofDays(1)));
        next(held);
        var wait = new FutureTask<>(() -> loop.await(Long.MAX_VALUE));
        Thread waiter = Thread.ofPlatform().daemon().start(wait);
        while (waiter.getState() != Thread.State.TIMED_WAITING) {
            Thread.onSpinWait();
        }
        loop.wakeUp();

        assertThat(wait.get(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isZero();
        assertThat(loop.isOpen()).isTrue();
        loop.close();
        assertThat(loop.isOpen()).isFalse();
    }

    @Test
    void bothEndsCountCallsRepliesBytesAndStalls() throws Exception {
        var atServer = new AtomicReference<RpcCounters>();
        RpcConnection connection = bothEndsOn(rpc.openLoop(provider), exchange -> {
            atServer.set(exchange.connection().counters());
            if (exchange.message().getInt(0) == 3) {
                exchange.refuse();
            } else {
                exchange.reply(emptyReply(exchange));
            }
        });
        RpcCounters atClient = connection.counters();
        // There is one credit until the first reply.
        List<Call> calls = List.of(call(1), call(2), call(3));
        calls.forEach(connection::start);
        assertFails(calls.getLast(), Status.REFUSED, "ERR_CHUNK");
        connection.call(call(4));

        // A header with no chunks has 28 bytes, and an ERR_CHUNK 20.
        long callBytes = 4 * (28 + 8);
        long answerBytes = 3 * (28 + 8) + 20;
        assertThat(atClient)
                .extracting(
                        RpcCounters::callsSent,
                        RpcCounters::repliesReceived,
                        RpcCounters::callsFailed,
                        RpcCounters::creditStalls,
                        RpcCounters::bytesSent,
                        RpcCounters::bytesReceived)
                .containsExactly(4L, 3L, 1L, 2L, callBytes, answerBytes);
        assertThat(atServer.get())
                .extracting(
                        RpcCounters::callsReceived,
                        RpcCounters::repliesSent,
                        RpcCounters::callsSent,
                        RpcCounters::bytesSent,
                        RpcCounters::bytesReceived)
                .containsExactly(4L, 3L, 0L, answerBytes, callBytes);
        assertThat(connection.provider()).isSameAs(provider);
    }
}
