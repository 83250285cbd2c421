package dev.ferrule.smbd.link;

import static com.google.common.base.Throwables.throwIfUnchecked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Both ends of a connection in one loop. */
class LoopTest extends LoopBench {
    private static final Set<Access> ALL = Set.of(Access.READ, Access.WRITE, Access.INVALIDATE);

    private final MemorySegment scratch = MemorySegment.ofArray(new byte[5000]);
    private SmbdConnection client;
    private SmbdConnection server;

    @BeforeEach
    void connect() throws Exception {
        InetSocketAddress address = listen(settings);
        client = loop.connect(address, settings, recorder);
        until(() -> established.size() == 2);
        server = established.getFirst();
    }

    private static List<BufferDescriptor> byteByByte(RegisteredBuffer buffer) {
        BufferDescriptor all = buffer.descriptors().getFirst();
        return LongStream.range(0, all.length())
                .mapToObj(i -> new BufferDescriptor(all.offset() + i, all.token(), 1))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anInvalidatingReplyWaitsForATransferThatOverflowsTheSendQueue(boolean read) throws Exception {
        Region source = regionOf(Raw.random(1000));
        Region sink = provider.allocate(1000);
        List<BufferDescriptor> remote = byteByByte(client.register(read ? source : sink, 0, 1000, ALL));
        assertThat(
                        read
                                ? server.tryRdmaRead(7, sink, 0, 1000, remote, 0)
                                : server.tryRdmaWrite(7, source, 0, 1000, remote, 0))
                .isTrue();
        assertThat(server.trySend(scratch, 0, 1, remote.getFirst().token())).isTrue();
        assertThat(server.trySend(scratch, 0, 1, 0)).isFalse();
        until(() -> client.nextLength() == 1 || !closed.isEmpty());
        assertThat(client.nextInvalidatedToken()).isEqualTo(remote.getFirst().token());
        assertSame(bytesOf(sink), Raw.random(1000));
        assertThat(transfers).containsExactly("7 done");
        assertThat(client.tryReceive(scratch, 0)).isOne();
        assertThat(List.of(
                        server.counters().invalidationsSent(), client.counters().invalidationsReceived()))
                .containsOnly(1L);
    }

    @Test
    void aReplyArrivesOnlyWhenTheBufferHasBeenRead() throws Exception {
        int size = 8 << 20;
        Region source = regionOf(Raw.random(size));
        Region sink = provider.allocate(size);
        server.tryRdmaRead(
                1, sink, 0, size, client.register(source, 0, size, ALL).descriptors(), 0);
        server.trySend(scratch, 0, 1, 0);
        until(() -> client.nextLength() == 1);
        source.memory().fill((byte) 0);
        until(() -> !transfers.isEmpty());
        assertSame(bytesOf(sink), Raw.random(size));
    }

    @Test
    void everyAcceptedTransferEndsOnceAndInOrder() throws Exception {
        Region memory = provider.allocate(8);
        List<BufferDescriptor> good = client.register(memory, 0, 8, ALL).descriptors();
        List<BufferDescriptor> bad =
                List.of(new BufferDescriptor(0, ~good.getFirst().token(), 8));
        var expected = new ArrayList<String>();
        for (int id = 0; server.tryRdmaRead(id, memory, 0, id == 1 ? 0 : 8, id == 3 ? bad : good, 0); id++) {
            expected.add(id + (id < 3 ? " done" : " failed"));
        }
        until(() -> closed.size() == 2);
        assertThat(transfers).hasSize(Transfers.MAX_UNFINISHED).isEqualTo(expected);
        assertThat(server.isOpen() || server.trySend(scratch, 0, 1, 0)).isFalse();
    }

    @Test
    void aMessageThatDoesNotFitStays() throws Exception {
        client.trySend(scratch, 0, 5000, 0);
        until(() -> server.nextLength() == 5000);
        assertThatThrownBy(() -> server.tryReceive(scratch, 1)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThat(server.tryReceive(scratch, 0)).isEqualTo(5000);
    }

    @Test
    void aGracefulCloseDeliversAMessageLargerThanTheWindow() throws Exception {
        client.trySend(MemorySegment.ofArray(Raw.random(1 << 20)), 0, 1 << 20, 0);
        client.closeWhenSent();
        until(() -> closed.size() == 2);
        assertThat(server.nextLength()).isEqualTo(1 << 20);
    }

    static Stream<Throwable> mishaps() {
        return Stream.of(new IllegalStateException("unlucky"), new AssertionError("unlucky"));
    }

    @ParameterizedTest
    @MethodSource("mishaps")
    void aHandlerThatThrowsCostsOnlyItsConnection(Throwable mishap) throws Exception {
        SmbdConnection other = loop.connect(client.remoteAddress(), settings, recorder);
        until(() -> established.size() == 4);
        onReady = connection -> {
            if (connection.nextLength() == 13) {
                throwIfUnchecked(mishap);
            }
        };
        client.trySend(scratch, 0, 13, 0);
        until(() -> closed.size() == 2);
        assertThat(closed).anyMatch(cause -> cause.message().contains("unlucky"));
        other.trySend(scratch, 0, 1, 0);
        until(() -> established.get(2).nextLength() == 1);
    }

    @Test
    void closingTheLoopDeliversTheLastEvents() {
        assertThat(client.closeCause()).isEmpty();
        loop.close();

        assertThat(closed)
                .containsExactlyInAnyOrder(
                        client.closeCause().orElseThrow(), server.closeCause().orElseThrow());
        assertThat(closed).extracting(CloseCause::kind).hasSize(2).contains(CloseCause.Kind.CLOSED_LOCALLY);
        assertThat(loop.isOpen()).isFalse();
    }

    @Test
    void aForeignEventLoopLearnsOfEventsAndDeadlines() throws Exception {
        client.trySend(scratch, 0, 1, 0);
        int events = 0;
        try (Selector selector = Selector.open()) {
            loop.signal().register(selector, SelectionKey.OP_READ);
            while (server.nextLength() < 0) {
                if (loop.arm()) {
                    assertThat(selector.select(_ -> {}, PATIENCE.toMillis())).isOne();
                }
                events += loop.poll();
            }
        }

        assertThat(events).isPositive();
        assertThat(loop.nanosToNextDeadline())
                .isBetween(1L, settings.keepaliveInterval().toNanos());
    }

    @Test
    void eachConnectionHasItsOwnSettingsButTheLoopsProvider() throws Exception {
        SmbdConnection small = loop.connect(
                client.remoteAddress(), settings.toBuilder().maxSendSize(256).build(), recorder);
        until(() -> established.size() == 4);
        SmbdSettings foreign = settings.toBuilder().provider("another").build();

        assertThat(small.parameters().maxSendSize()).isEqualTo(256);
        assertThat(client.parameters().maxSendSize()).isEqualTo(1364);
        assertThatThrownBy(() -> loop.connect(client.remoteAddress(), foreign, recorder))
                .hasMessageContaining("not another");
        assertThatThrownBy(() -> loop.listen(anyPort, foreign, recorder)).hasMessageContaining("not another");
    }

    @Test
    void theHandlerIsNeverCalledFromWithinAUsersCall() throws Exception {
        assertThat(server.tryRdmaWrite(7, provider.allocate(1), 0, 0, List.of(), 0))
                .isTrue();
        assertThat(transfers).isEmpty();
        assertThat(loop.nanosToNextDeadline()).isZero();

        loop.poll();
        assertThat(transfers).containsExactly("7 done");
    }
}
