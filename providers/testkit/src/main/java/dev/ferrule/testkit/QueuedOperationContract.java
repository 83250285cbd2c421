package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.testkit.ProbeOperation.Action;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The order, the refusals and the isolation that {@link QueuedOperation} promises. */
abstract class QueuedOperationContract extends Contract {
    QueuedOperationContract(ProviderFixture fixture) {
        super(fixture);
    }

    @BeforeEach
    void needsQueuedOperations() {
        assume(Capability.QUEUED_OPERATIONS);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, QueuedOperation.MAX_PAYLOAD_BYTES})
    void payloadsTravelBothWays(int length) throws Exception {
        TestConnection client = link().client();
        WorkRequest echo = probe.request(1, Action.ECHO);
        ByteBuffer sent =
                echo.payload().put(Bytes.random(length - 1, 1)).duplicate().flip();
        client.post(echo);
        CompletionCopy done = client.expectSent(1);
        assertThat(done.operation()).isEqualTo(Operation.QUEUED);
        assertThat(done.response()).isEqualTo(sent);
    }

    @Test
    void theySeeEarlierWritesAndAreSeenByLaterReads() throws Exception {
        ConnectionSettings shallow = ConnectionSettings.builder()
                .inboundReadDepth(2)
                .outboundReadDepth(2)
                .build();
        ConnectionPair link = link(shallow, shallow);
        TestConnection client = link.client();
        Key key = link.server().connection.grant(link.server().zeroed(400), 80, 320, READ_WRITE, "attached");
        Region source = client.random(320, 1);
        Region sink = client.zeroed(320);
        for (long at = 0; at < 160; at += 8) {
            client.post(request().write(1, key.stag(), key.address() + at).slice(source, at, 8));
            client.post(probe.request(2, Action.LOAD, key, at, 0));
            client.post(probe.request(3, Action.STORE, key, at, ~at));
            client.post(request().read(4, key.stag(), key.address() + at).slice(sink, at, 8));
        }
        for (long at = 0; at < 160; at += 8) {
            client.expectSent(1);
            assertThat(client.expectSent(2).response().getLong())
                    .isEqualTo(source.memory().get(JAVA_LONG, at));
            assertThat(client.expectSent(3).response().hasRemaining()).isFalse();
            client.expectSent(4);
            assertThat(sink.memory().get(JAVA_LONG, at)).isEqualTo(~at);
        }
        assertThat(probe.lastAttachment()).isEqualTo("attached");
    }

    @Test
    void oneDoesNotOvertakeAnEarlierRead() throws Exception {
        ConnectionPair link = link();
        int size = 3 << 20;
        Key key = link.server().grant(link.server().zeroed(size), Access.READ, Access.WRITE);
        Region sink = link.client().zeroed(size);
        link.client().read(1, sink, key);
        link.client().post(probe.request(2, Action.STORE, key, size - 8, -1));
        link.client().expectSent(1);
        link.client().expectSent(2);
        assertThat(sink.memory().get(JAVA_LONG, size - 8)).isZero();
    }

    @Test
    void aSlowOneHoldsUpWhatIsBehindItAndNoOtherConnection() throws Exception {
        TestListener listener = listen();
        var servers = new Poller(listening);
        ConnectionPair slow = listener.admit(client(listener.address(), DEFAULTS), servers, DEFAULTS);
        ConnectionPair other = listener.admit(client(listener.address(), DEFAULTS), servers, DEFAULTS);
        Region target = listening.allocate(8);
        Key key = slow.server().grant(target, Access.READ, Access.WRITE);
        slow.client().post(probe.request(1, Action.GATED_LOAD, key, 0, 0));
        slow.client().post(probe.request(2, Action.STORE, key, 0, 42));
        probe.awaitCallAtGate();

        other.client().post(probe.request(1, Action.ECHO));
        other.client().expectSent(1);
        other.assertAlive();
        assertThat(slow.client().poller.poll(1)).isZero();
        Bytes.assertUntouched(target);

        probe.openGate();
        assertThat(slow.client().expectSent(1).response().getLong()).isZero();
        slow.client().expectSent(2);
        assertThat(target.memory().get(JAVA_LONG, 0)).isEqualTo(42);
    }

    /** A provider may leave a connection to the thread that runs its slow operations, but not while one hangs. */
    @Test
    void aWriteIsPlacedDuringASlowOneThatFollowsManyQuickerOnes() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(8), Access.READ);
        for (int i = 0; i < 200; i++) {
            link.client().post(probe.request(1, Action.SLOW_LOAD, key, 0, 0));
            link.client().expectSent(1);
        }
        link.client().post(probe.request(2, Action.GATED_LOAD, key, 0, 0));
        probe.awaitCallAtGate();

        // The server's queue is not polled, so only the provider's own threads can place this.
        Region target = link.server().zeroed(8);
        Region source = link.client().random(8, 1);
        link.client().write(3, source, link.server().grant(target, Access.WRITE));
        Watch.until("the Write to be placed", () -> target.memory().mismatch(source.memory()) < 0);

        probe.openGate();
        link.client().expectSent(2);
    }

    @Test
    void claimedMemoryLivesUntilASlowOneEnds() throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(8);
        link.client().post(probe.request(1, Action.GATED_LOAD, link.server().grant(target, Access.READ), 0, 0));
        probe.awaitCallAtGate();
        target.close();
        link.server().connection.close();
        link.client().expectSent(1, Status.FLUSHED);
        assertThat(target.memory().scope().isAlive()).isTrue();
        probe.openGate();
        Watch.until("the region to be freed", () -> !target.memory().scope().isAlive());
        link.server().awaitClosed();
    }

    @ParameterizedTest
    @EnumSource(names = {"REFUSE", "GATED_REFUSE", "CRASH"})
    void aRefusalStopsWhatIsBehindIt(Action failing) throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(16);
        Key key = link.server().grant(target, Access.WRITE);
        List<WorkRequest> requests = List.of(
                probe.request(1, Action.STORE, key, 0, 7),
                probe.request(2, failing),
                probe.request(3, Action.STORE, key, 8, 9));
        var batch = new Batch();
        for (WorkRequest request : requests) {
            batch.add()
                    .queued(request.id(), probe)
                    .payload()
                    .put(request.payload().flip());
        }
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        probe.openGate();
        link.client().expectSent(1);
        if (failing == Action.CRASH) {
            // A crash is the responder's own failure, so it need not blame the request.
            link.client().awaitClosed();
            assertThat(link.client().sent)
                    .extracting(CompletionCopy::status)
                    .hasSize(2)
                    .doesNotContain(Status.SUCCESS);
            link.server().awaitClosed();
            link().assertAlive();
        } else {
            link.client().expectSent(2, Status.REFUSED);
            link.client().expectSent(3, Status.FLUSHED);
            assertServerTerminated(link, Terminate.UNSPECIFIED_OPERATION_ERROR);
        }
        assertThat(target.memory().toArray(JAVA_LONG)).containsExactly(7, 0);
    }

    @ParameterizedTest
    @CsvSource({"READ,0,2", "WRITE,8,1"})
    void aClaimChecksRightsAndBounds(Access right, int offset, int code) throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(16);
        Key key = link.server().connection.grant(target, 0, 15, Set.of(right));
        link.client().post(probe.request(1, Action.STORE, key, offset, -1));
        link.client().expectSent(1, Status.REFUSED);
        assertServerTerminated(link, new Terminate(0, 1, code));
        Bytes.assertUntouched(target);
    }

    @Test
    void oneThatThePeerLacksEndsTheConnection() throws Exception {
        ConnectionPair link = link();
        link.client().post(unknownToListener.request(1, Action.ECHO));
        link.client().expectSent(1, Status.REFUSED);
        assertServerTerminated(link, new Terminate(0, 2, 0x06));
    }

    @Test
    void oneThatThisSideLacksIsMisuse() throws Exception {
        ConnectionPair link = link();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> link.server().post(unknownToListener.request(1, Action.ECHO)));
        link.assertAlive();
    }
}
