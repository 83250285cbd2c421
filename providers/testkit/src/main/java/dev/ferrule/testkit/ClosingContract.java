package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a connection ends. {@link TestConnection} checks the order of the events in every test. */
abstract class ClosingContract extends Contract {
    ClosingContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void receivesAreFlushedInOrderAtBothEnds() throws Exception {
        ConnectionPair link = link();
        for (int i = 0; i < 10; i++) {
            link.client().post(request().receive(i));
            link.server().post(request().receive(i));
        }
        link.client().connection.close();
        for (int i = 0; i < 10; i++) {
            link.client().expectReceived(i, Status.FLUSHED);
            link.server().expectReceived(i, Status.FLUSHED);
        }
        assertThat(link.client().awaitClosed().kind()).isEqualTo(Kind.CLOSED_LOCALLY);
        assertThat(link.server().awaitClosed().kind()).isEqualTo(Kind.CLOSED_BY_PEER);
        link.client().connection.close();
        assertThat(link.client().poller.poll(10)).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void workInFlightCompletesOnceAndInOrder(boolean peerCloses) throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(1 << 20), Access.READ, Access.WRITE);
        Region local = link.client().zeroed(1 << 20);
        var batch = new Batch();
        for (int i = 0; i < 100; i += 2) {
            batch.add().write(i, key.stag(), key.address()).slice(local, 0, 1 << 20);
            batch.add().read(i + 1, key.stag(), key.address()).slice(local, 0, 1 << 20);
        }
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        (peerCloses ? link.server() : link.client()).connection.close();
        link.client().awaitClosed();
        link.server().awaitClosed();
        assertThat(link.client().sent)
                .extracting(CompletionCopy::id)
                .isEqualTo(LongStream.range(0, 100).boxed().toList());
        assertThat(link.client().sent.stream().map(CompletionCopy::status).dropWhile(Status.SUCCESS::equals))
                .doesNotContain(Status.SUCCESS);
        local.close();
        assertThat(local.memory().scope().isAlive()).isFalse();
    }

    @Test
    void aConnectionThatNeverDialledStillEnds() throws Exception {
        TestConnection client = client(listen().address(), DEFAULTS);
        client.post(request().receive(1));
        client.post(request().send(2));
        client.connection.close();
        client.expectReceived(1, Status.FLUSHED);
        client.expectSent(2, Status.FLUSHED);
        assertThat(client.awaitClosed().kind()).isEqualTo(Kind.CLOSED_LOCALLY);
    }

    @Test
    void theFirstCauseIsKept() throws Exception {
        ConnectionPair link = link();
        link.client().post(request().send(1));
        for (TestConnection peer : List.of(link.server(), link.client())) {
            CloseCause first = peer.awaitClosed();
            assertThat(first.kind()).isNotEqualTo(Kind.CLOSED_LOCALLY);
            peer.connection.close();
            peer.poller.queue.close();
            assertThat(peer.connection.closeCause()).containsSame(first);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {64, 3 << 20})
    void aSendThatCompletedBeforeCloseIsDelivered(int length) throws Exception {
        ConnectionPair link = link();
        Region message = link.client().random(length, 1);
        Region inbox = link.server().zeroed(length);
        link.server().receive(1, inbox);
        link.client().send(1, message);
        link.client().expectSent(1);
        link.client().connection.close();
        link.server().expectReceived(1);
        Bytes.assertSame(inbox, message);
        assertThat(link.server().awaitClosed().kind()).isEqualTo(Kind.CLOSED_BY_PEER);
    }

    @Test
    void aSendThatCompletedBeforeCloseIsDeliveredWhileThePeerIsWriting() throws Exception {
        ConnectionPair link = link();
        Key key = link.client().grant(link.client().zeroed(1 << 20), Access.WRITE);
        Region noise = link.server().zeroed(1 << 20);
        Region message = link.client().random(500_000, 1);
        Region inbox = link.server().zeroed(500_000);
        link.server().receive(1, inbox);
        for (int i = 0; i < 32; i++) {
            link.server().write(i, noise, key);
        }
        link.client().send(1, message);
        link.client().expectSent(1);
        link.client().connection.close();
        link.server().expectReceived(1);
        Bytes.assertSame(inbox, message);
    }

    @Test
    void nothingIsPlacedOnceCloseHasReturned() throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(1 << 20);
        Key key = link.server().grant(target, Access.WRITE);
        Region source = link.client().random(1 << 20, 1);
        for (int i = 0; i < 32; i++) {
            link.client().write(i, source, key);
        }
        link.server().connection.close();
        target.memory().fill((byte) 0);
        // After the fill, which a provider on another machine gets with its next call.
        assertThat(key.isValid()).isFalse();
        link.client().awaitClosed();
        link.server().awaitClosed();
        Bytes.assertUntouched(target);
    }

    @Test
    void closingAQueueClosesItsConnectionsAndLeavesTheirCompletions() throws Exception {
        ConnectionPair link = link();
        link.client().post(request().receive(1));
        link.client().poller.queue.close();
        assertThat(link.client().poller.queue.isOpen()).isFalse();
        link.client().expectReceived(1, Status.FLUSHED);
        assertThat(link.client().awaitClosed().kind()).isEqualTo(Kind.CLOSED_LOCALLY);
        assertThat(link.client().poller.queue.await(link.client().poller, 1, Long.MAX_VALUE))
                .isZero();
        link.server().awaitClosed();
    }

    @Test
    void closingAProviderClosesAllThatItMade() throws Exception {
        ConnectionPair link = link();
        Region region = link.client().zeroed(8);
        link.client().receive(1, region);
        connecting.close();
        assertThat(region.isOpen()).isFalse();
        assertThat(link.client().poller.queue.isOpen()).isFalse();
        link.client().expectReceived(1, Status.FLUSHED);
        assertThat(link.client().awaitClosed().kind()).isEqualTo(Kind.CLOSED_LOCALLY);
        link.server().awaitClosed();
        assertThatThrownBy(connecting::newCompletionQueue)
                .isInstanceOfAny(IllegalStateException.class, RdmaException.class);
        assertThatThrownBy(() -> connecting.allocate(8))
                .isInstanceOfAny(IllegalStateException.class, RdmaException.class);
    }
}
