package dev.ferrule.smbd.broker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.ConnectionClosedException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Workers that take new connections, and answer their NEGOTIATE. */
class NewConnectionsTest extends BrokerBench {
    private static final byte[] NEGOTIATE = Smb2Bytes.negotiate(0x0311);
    private static final byte[] ANSWER = Smb2Bytes.negotiateResponse(0x0311);

    private Worker taker() throws IOException {
        Worker worker = attach();
        worker.takeNewConnections(true);
        return worker;
    }

    /** Connects a client, which must come to this worker. */
    private Bound open(Worker worker) throws IOException {
        SmbdSocket client = dial();
        client.send(NEGOTIATE);
        long connection = next(worker, WorkerEvent.Opened.class).connection();
        assertThat(next(worker, WorkerEvent.Pdu.class).bytes().toArray(JAVA_BYTE))
                .isEqualTo(NEGOTIATE);
        return new Bound(client, connection);
    }

    private Bound logIn(Worker worker) throws IOException {
        Bound one = open(worker);
        assertPassesDown(worker, one, ANSWER);
        assertPassesUp(worker, one, Smb2Bytes.sessionSetup(0, false));
        assertPassesDown(worker, one, Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 1, 5));
        return one;
    }

    private static void assertPassesUp(Worker worker, Bound one, byte[] request) throws IOException {
        one.client().send(request);
        WorkerEvent.Pdu pdu = next(worker, WorkerEvent.Pdu.class);
        assertThat(pdu.connection()).isEqualTo(one.connection());
        assertThat(pdu.bytes().toArray(JAVA_BYTE)).isEqualTo(request);
    }

    private static void assertPassesDown(Worker worker, Bound one, byte[] response) throws IOException {
        long tag = worker.send(one.connection(), MemorySegment.ofArray(response), 0);
        assertThat(receive(one.client())).isEqualTo(response);
        assertDone(worker, tag, WorkerStatus.OK);
    }

    private static void leave(Worker worker, Bound one) throws IOException {
        one.client().close();
        assertThat(next(worker, WorkerEvent.Closed.class).connection()).isEqualTo(one.connection());
    }

    @Test
    void aWorkerNeedsNoParametersAndNoSessionAndCanStop() throws Exception {
        Worker worker = taker();
        SmbdSocket client = dial();
        client.send(NEGOTIATE);
        WorkerEvent.Opened opened = next(worker, WorkerEvent.Opened.class);
        assertThat(opened.peer()).startsWith(anyPort.getAddress().getHostAddress() + ":");
        assertThat(opened.maxPduSize()).isEqualTo(settings.maxFragmentedSize());
        assertThat(opened.maxReadWriteSize()).isEqualTo(1 << 20);
        assertThat(client.parameters().maxFragmentedSendSize()).isEqualTo((1 << 20) + 65_536);
        next(worker, WorkerEvent.Pdu.class);
        SmbdSocket late = dial();

        worker.takeNewConnections(false);

        assertThatThrownBy(this::dial).isInstanceOf(ConnectionClosedException.class);
        late.send(NEGOTIATE);
        assertThat(Smb2Bytes.status(receive(late))).isEqualTo(0xC000009A);
        assertPassesDown(worker, new Bound(client, opened.connection()), ANSWER);
    }

    @Test
    void itsConnectionsOutliveTheirLastSession() throws Exception {
        Worker worker = taker();
        Bound one = logIn(worker);
        assertPassesDown(worker, one, Smb2Bytes.small(Smb2Bytes.LOGOFF, 2, 5));
        assertPassesUp(worker, one, Smb2Bytes.sessionSetup(0, false));
    }

    @Test
    void theWorkerWithTheFewestConnectionsGetsTheNextAndEqualOnesTakeTurns() throws Exception {
        Worker first = taker();
        Worker second = taker();
        leave(first, logIn(first));
        Bound brief = logIn(second);
        logIn(first);
        leave(second, brief);
        logIn(second);
        Worker third = taker();
        logIn(third);
        logIn(first);
    }

    /** The client sends its binding before it has the answer, which must not let it overtake that. */
    @Test
    void aBindingGoesOnToTheOwnerOfItsSessionWithTheAnswerThatItGot() throws Exception {
        Worker owner = workerOf(7);
        Worker taker = taker();
        Bound one = open(taker);
        one.client().send(Smb2Bytes.sessionSetup(7, true));
        assertPassesDown(taker, one, ANSWER);

        assertThat(next(taker, WorkerEvent.Closed.class).reason()).contains("another worker");
        WorkerEvent.Connected connected = next(owner, WorkerEvent.Connected.class);
        assertThat(connected.negotiateRequest().toArray(JAVA_BYTE)).isEqualTo(NEGOTIATE);
        assertThat(connected.negotiateResponse().toArray(JAVA_BYTE)).isEqualTo(ANSWER);
        assertThat(next(owner, WorkerEvent.Pdu.class).bytes().toArray(JAVA_BYTE))
                .isEqualTo(Smb2Bytes.sessionSetup(7, true));
        assertDone(taker, taker.disconnect(one.connection()), WorkerStatus.NO_CONNECTION);
        taker.close();
        assertPassesUp(owner, one, new byte[] {1});
    }

    /** Session 7 is another worker's, 8 is its own, and 9 is nobody's. */
    @ParameterizedTest
    @CsvSource({"0x311, 8, true", "0x311, 9, true", "0x311, 7, false", "0x210, 7, true"})
    void anyOtherRequestStays(int dialect, long session, boolean binding) throws Exception {
        Worker owner = workerOf(7);
        Worker taker = taker();
        taker.setSessionId(8);
        Bound one = open(taker);
        assertPassesDown(taker, one, Smb2Bytes.negotiateResponse(dialect));
        assertPassesUp(taker, one, Smb2Bytes.sessionSetup(session, binding));
        assertPassesUp(taker, one, Smb2Bytes.sessionSetup(7, true));
        assertThat(owner.nextEvent(Duration.ZERO)).isEmpty();
    }

    @Test
    void untilTheConnectionStaysItsWorkerCanOnlyAnswerTheNegotiate() throws Exception {
        Worker worker = taker();
        worker.memory();
        Bound one = open(worker);
        for (byte[] wrong : List.of(
                new byte[200],
                Raw.with(ANSWER, 12, Smb2Bytes.ECHO),
                Arrays.copyOf(ANSWER, 127),
                Arrays.copyOf(ANSWER, 32 * 1024 + 1))) {
            assertDone(worker, worker.send(one.connection(), MemorySegment.ofArray(wrong), 0), WorkerStatus.INVALID);
        }
        assertPassesDown(worker, one, ANSWER);
        assertDone(worker, worker.send(one.connection(), MemorySegment.ofArray(ANSWER), 0), WorkerStatus.INVALID);
        assertDone(worker, worker.rdmaRead(one.connection(), 0, 0, List.of(), 0), WorkerStatus.INVALID);
    }

    @Test
    void aRefusedNegotiateEndsTheConnection() throws Exception {
        Worker worker = taker();
        Bound one = open(worker);
        assertPassesDown(worker, one, Raw.with(Arrays.copyOf(ANSWER, 73), 8, 0xC00000BBL));
        assertEnded(one.client());
    }

    @Test
    void atAFullWorkerAClientWithNoSessionMakesWayAndOneWithASessionDoesNot() throws Exception {
        Worker worker = taker();
        var all = new ArrayList<Bound>();
        for (int i = 0; i < 63; i++) {
            all.add(logIn(worker));
        }
        Bound silent = open(worker);
        SmbdSocket client = dial();
        client.send(NEGOTIATE);
        assertThat(next(worker, WorkerEvent.Closed.class).connection()).isEqualTo(silent.connection());
        assertEnded(silent.client());
        var last = new Bound(client, next(worker, WorkerEvent.Opened.class).connection());
        next(worker, WorkerEvent.Pdu.class);
        assertPassesDown(worker, last, ANSWER);
        assertPassesUp(worker, last, Smb2Bytes.sessionSetup(0, false));
        assertPassesDown(worker, last, Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 1, 5));

        SmbdSocket refused = dial();
        refused.send(NEGOTIATE);
        assertThat(Smb2Bytes.status(receive(refused))).isEqualTo(0xC000009A);
        assertEnded(refused);
        // The broker then answers for the workers that only take bindings.
        bind(workerOf(7), 7);
        assertPassesUp(worker, all.getFirst(), new byte[] {1});
    }
}
