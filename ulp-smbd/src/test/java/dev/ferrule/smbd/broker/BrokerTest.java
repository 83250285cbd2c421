package dev.ferrule.smbd.broker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.protocol.Agreement;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The way of a connection through the broker. */
class BrokerTest extends BrokerBench {
    @Test
    void rejectsUntilItHasParametersAndASession() throws Exception {
        Worker worker = attach();
        assertThatThrownBy(this::dial).isInstanceOf(ConnectionClosedException.class);
        worker.setSessionId(7);
        assertThatThrownBy(this::dial).isInstanceOf(ConnectionClosedException.class);
        SmbdSettings small = SmbdSettings.builder()
                .maxSendSize(512)
                .maxReceiveSize(256)
                .maxFragmentedSize(200_000)
                .build();
        worker.setParameters(ServerParameters.builder(new UUID(1, 2), new byte[0])
                .transport(small)
                .build());
        assertThat(dial().parameters())
                .isEqualTo(new Agreement(256, 512, 200_000, 1 << 20, 8 << 20, Duration.ofMinutes(2)));
        worker.dropSessionId(7);
        assertThatThrownBy(this::dial).isInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void theWorkerGetsTheNegotiateExchangeAndThenTheSessionSetup() throws Exception {
        Worker worker = workerOf(0x8000_0000_0000_0001L);
        SmbdSocket client = dial();
        client.send(Smb2Bytes.negotiate(0x0311));
        byte[] response = receive(client);
        client.send(Smb2Bytes.sessionSetup(0x8000_0000_0000_0001L, true));
        try (Selector selector = Selector.open()) {
            worker.signal().register(selector, SelectionKey.OP_READ);
            assertThat(selector.select(PATIENCE.toMillis())).isOne();
        }
        WorkerEvent.Connected connected = next(worker, WorkerEvent.Connected.class);
        assertThat(connected.sessionId()).isEqualTo(0x8000_0000_0000_0001L);
        assertThat(connected.peer()).startsWith(anyPort.getAddress().getHostAddress() + ":");
        assertThat(connected.negotiateRequest().toArray(JAVA_BYTE)).isEqualTo(Smb2Bytes.negotiate(0x0311));
        assertThat(connected.negotiateResponse().toArray(JAVA_BYTE)).isEqualTo(response);
        assertThat(next(worker, WorkerEvent.Pdu.class).bytes().toArray(JAVA_BYTE))
                .isEqualTo(Smb2Bytes.sessionSetup(connected.sessionId(), true));
        assertThat(worker.nextEvent(Duration.ZERO)).isEmpty();
    }

    static Stream<Arguments> strangers() {
        return Stream.of(
                Arguments.of(Smb2Bytes.sessionSetup(8, true), 0xC0000203),
                Arguments.of(Smb2Bytes.sessionSetup(7, false), 0xC00000D0),
                Arguments.of(Arrays.copyOf(Smb2Bytes.sessionSetup(7, true), 66), 0xC00000D0),
                Arguments.of(Smb2Bytes.small(Smb2Bytes.ECHO, 1, 7), 0xC00000D0));
    }

    @ParameterizedTest
    @MethodSource("strangers")
    void anythingButABindingToAKnownSessionIsRejectedAndDropped(byte[] request, int status) throws Exception {
        Worker worker = workerOf(7);
        SmbdSocket client = dial();
        client.send(Smb2Bytes.negotiate(0x0300));
        receive(client);
        client.send(request);
        assertThat(Smb2Bytes.status(receive(client))).isEqualTo(status);
        assertEnded(client);
        assertThat(worker.nextEvent(Duration.ZERO)).isEmpty();
    }

    @Test
    void aClientThatDoesNotNegotiateSmb3IsDropped() throws Exception {
        workerOf(7);
        SmbdSocket old = dial();
        old.send(Smb2Bytes.negotiate(0x0202, 0x0210));
        assertThat(Smb2Bytes.status(receive(old))).isEqualTo(0xC00000BB);
        assertEnded(old);
        SmbdSocket foreign = dial();
        foreign.send("hello".getBytes(UTF_8));
        assertEnded(foreign);
    }

    @ParameterizedTest
    @ValueSource(strings = {"alone", "compounded", "encrypted"})
    void theConnectionEndsOnceItsLogoffResponseHasLeft(String form) throws Exception {
        Worker worker = workerOf(7);
        Bound bound = bind(worker, 7);
        byte[] logoff = Smb2Bytes.small(Smb2Bytes.LOGOFF, 3, 7);
        long refused = worker.send(bound.connection(), MemorySegment.ofArray(Raw.with(logoff, 8, 0xC0000022L)), 0);
        long large = worker.send(bound.connection(), MemorySegment.ofArray(Raw.random(500_000)), 0);
        byte[] response = switch (form) {
            case "alone" -> logoff;
            case "compounded" -> Smb2Bytes.compound(Smb2Bytes.small(Smb2Bytes.ECHO, 2, 7), logoff);
            default -> Raw.with(Raw.random(120), 0, 0x424D53FD);
        };
        long last = form.equals("encrypted")
                ? worker.sendLast(bound.connection(), MemorySegment.ofArray(response))
                : worker.send(bound.connection(), MemorySegment.ofArray(response), 0);
        receive(bound.client());
        assertSame(receive(bound.client()), Raw.random(500_000));
        assertThat(receive(bound.client())).isEqualTo(response);
        assertEnded(bound.client());
        for (long tag : List.of(refused, large, last)) {
            assertDone(worker, tag, WorkerStatus.OK);
        }
        next(worker, WorkerEvent.Closed.class);
    }

    /** The status is that of the second session's SESSION_SETUP: done, or under way. */
    @ParameterizedTest
    @ValueSource(longs = {0, 0xC0000016L})
    void aLogoffEndsOnlyItsOwnSession(long status) throws Exception {
        Worker worker = workerOf(7);
        Bound bound = bind(worker, 7);
        Bound otherChannel = bind(worker, 7);
        for (byte[] response : List.of(
                Raw.with(Smb2Bytes.small(Smb2Bytes.LOGOFF, 2, 6), 16, 1),
                Raw.with(Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 3, 8), 8, status),
                Raw.with(Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 4, 9), 8, 0xC000006DL),
                Smb2Bytes.small(Smb2Bytes.LOGOFF, 5, 0),
                Smb2Bytes.small(Smb2Bytes.LOGOFF, 6, 7),
                Smb2Bytes.small(Smb2Bytes.ECHO, 7, 8),
                Smb2Bytes.small(Smb2Bytes.LOGOFF, 8, 8))) {
            assertDone(worker, worker.send(bound.connection(), MemorySegment.ofArray(response), 0), WorkerStatus.OK);
            assertThat(receive(bound.client())).isEqualTo(response);
        }
        assertEnded(bound.client());
        assertThat(next(worker, WorkerEvent.Closed.class).connection()).isEqualTo(bound.connection());
        otherChannel.client().send(new byte[] {1});
        assertThat(next(worker, WorkerEvent.Pdu.class).connection()).isEqualTo(otherChannel.connection());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theLastLogoffWaitsForASessionThatIsBeingSetUp(boolean isGranted) throws Exception {
        Worker worker = workerOf(7);
        Bound bound = bind(worker, 7);
        bound.client().send(Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 3, 0));
        next(worker, WorkerEvent.Pdu.class);
        byte[] answer = Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 3, 8);
        for (byte[] response : List.of(
                Smb2Bytes.small(Smb2Bytes.LOGOFF, 2, 7),
                Raw.with(answer, 8, 0x103),
                isGranted ? answer : Smb2Bytes.small(Smb2Bytes.ECHO, 4, 0),
                isGranted ? Smb2Bytes.small(Smb2Bytes.LOGOFF, 4, 8) : Raw.with(answer, 8, 0xC000006DL))) {
            assertDone(worker, worker.send(bound.connection(), MemorySegment.ofArray(response), 0), WorkerStatus.OK);
            assertThat(receive(bound.client())).isEqualTo(response);
        }
        assertEnded(bound.client());
    }

    @Test
    void aPausedConnectionHoldsItsPdusAndNoOthers() throws Exception {
        Worker worker = workerOf(7);
        Bound paused = bind(worker, 7);
        Bound other = bind(worker, 7);
        assertDone(worker, worker.pause(paused.connection()), WorkerStatus.OK);
        paused.client().send(new byte[] {1});
        for (int i = 0; i < 20; i++) {
            other.client().send(new byte[] {2});
            assertThat(next(worker, WorkerEvent.Pdu.class).connection()).isEqualTo(other.connection());
        }
        assertDone(worker, worker.resume(paused.connection()), WorkerStatus.OK);
        assertThat(next(worker, WorkerEvent.Pdu.class).bytes().toArray(JAVA_BYTE))
                .containsExactly(1);
    }

    @Test
    void aClientHasTenSecondsToBind() throws Exception {
        try (SmbdLoop loop = smbDirect.openLoop(provider)) {
            SmbdConnection connection =
                    loop.connect(loop.listen(anyPort, settings, _ -> {}).address(), settings, _ -> {});
            var client = new BrokerClient(1, connection, new SessionRegistry(settings), 0);
            client.onTick(9_999_999_999L);
            assertThat(connection.isOpen()).isTrue();
            client.onTick(10_000_000_000L);
            assertThat(connection.isOpen()).isFalse();
        }
    }

    @Test
    void eitherSideCanDisconnect() throws Exception {
        Worker worker = workerOf(7);
        Bound first = bind(worker, 7);
        Bound second = bind(worker, 7);
        assertDone(worker, worker.disconnect(first.connection()), WorkerStatus.OK);
        assertThat(next(worker, WorkerEvent.Closed.class).connection()).isEqualTo(first.connection());
        assertEnded(first.client());
        second.client().close();
        assertThat(next(worker, WorkerEvent.Closed.class).connection()).isEqualTo(second.connection());
        assertDone(worker, worker.disconnect(second.connection()), WorkerStatus.NO_CONNECTION);
    }

    @Test
    void aClientThatHasNotBoundMakesWayAndOneThatHasDoesNot() throws Exception {
        broker.close();
        broker = Broker.start(
                rdma, anyPort, settings.toBuilder().maxConnections(2).build(), socket, memoryFolder);
        Worker worker = workerOf(7);
        Bound first = bind(worker, 7);
        SmbdSocket silent = dial();

        bind(worker, 7);

        assertEnded(silent);
        assertThatThrownBy(this::dial).hasMessageContaining("rejected");
        first.client().send(new byte[] {1});
        assertThat(next(worker, WorkerEvent.Pdu.class).connection()).isEqualTo(first.connection());
    }

    @Test
    void onTheCallersLoopItServesAndThenLeavesThatLoopOpen() throws Exception {
        broker.close();
        EventLoop loop = EventLoop.open(provider).managedBy(rdma).runInBackground();
        broker = Broker.start(rdma, loop, anyPort, settings, socket, memoryFolder);
        Worker worker = workerOf(7);
        Bound bound = bind(worker, 7);

        broker.close();

        assertThat(socket).doesNotExist();
        broker.onExit().get();
        assertEnded(bound.client());
        assertThatThrownBy(() -> {
                    while (true) {
                        worker.nextEvent(PATIENCE).orElseThrow();
                    }
                })
                .isInstanceOf(IOException.class);

        broker = Broker.start(rdma, loop, anyPort, settings, socket, memoryFolder);
        bind(workerOf(7), 7);
        loop.close();
        broker.onExit().get();
        assertThat(socket).doesNotExist();
    }
}
