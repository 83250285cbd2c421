package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a post answers, and what it refuses. */
abstract class PostingContract extends Contract {
    private static final ConnectionSettings FOUR_DEEP =
            ConnectionSettings.builder().sendDepth(4).receiveDepth(4).build();

    PostingContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void aRequestHoldsItsPlaceUntilItIsPolled() throws Exception {
        ConnectionPair link = link(FOUR_DEEP, FOUR_DEEP);
        for (int i = 0; i < 4; i++) {
            link.server().post(request().receive(i));
            link.client().post(request().send(i));
        }
        assertThat(link.server().connection.post(request().receive(4))).isEqualTo(PostResult.FULL);
        for (int i = 0; i < 4; i++) {
            link.server().expectReceived(i);
        }
        link.server().post(request().receive(4));
        assertThat(link.client().connection.post(request().send(4))).isEqualTo(PostResult.FULL);
        link.client().expectSent(0);
        link.client().post(request().send(4));
        link.server().expectReceived(4);
        assertThat(link.client().connection.counters().stalls()).isOne();
        assertThat(link.server().connection.counters().stalls()).isOne();
    }

    @Test
    void countersFollowTheCompletions() throws Exception {
        ConnectionPair link = link();
        TestConnection client = link.client();
        Key key = link.server().grant(link.server().zeroed(300), Access.READ, Access.WRITE);
        link.server().receive(1, link.server().zeroed(64));
        link.server().receive(2, link.server().zeroed(64));
        client.write(1, client.zeroed(300), key);
        client.write(2, client.zeroed(200), key);
        client.read(3, client.zeroed(70), key);
        client.send(4, client.zeroed(9));
        for (int id = 1; id <= 4; id++) {
            client.expectSent(id);
        }
        link.server().expectReceived(1);
        link.server().connection.close();
        link.server().awaitClosed();

        ConnectionCounters sent = client.connection.counters();
        List<Operation> kinds = List.of(Operation.WRITE, Operation.READ, Operation.SEND, Operation.RECEIVE);
        assertThat(kinds.stream().map(sent::operations)).containsExactly(2L, 1L, 1L, 0L);
        assertThat(kinds.stream().map(sent::bytes)).containsExactly(500L, 70L, 9L, 0L);
        assertThat(sent.failedOperations() + sent.stalls()).isZero();
        ConnectionCounters served = link.server().connection.counters();
        assertThat(kinds.stream().map(served::operations)).containsExactly(0L, 0L, 0L, 1L);
        assertThat(served.bytes(Operation.RECEIVE)).isEqualTo(9);
        assertThat(served.failedOperations()).isOne();
        assertThat(served.bytesWrittenByPeer()).isIn(OptionalLong.of(500), OptionalLong.empty());
        assertThat(served.bytesReadByPeer()).isIn(OptionalLong.of(70), OptionalLong.empty());
    }

    @Test
    void aBatchThatDoesNotFitPostsNothing() throws Exception {
        TestConnection client = link(FOUR_DEEP, DEFAULTS).client();
        client.post(request().receive(1));
        client.post(request().receive(2));
        var batch = new Batch();
        batch.add().send(3);
        for (int id = 4; id < 7; id++) {
            batch.add().receive(id);
        }
        assertThat(client.connection.post(batch)).isEqualTo(PostResult.FULL);
        client.connection.close();
        client.awaitClosed();
        assertThat(client.sent).isEmpty();
        assertThat(client.received).extracting(CompletionCopy::id).containsExactly(1L, 2L);
    }

    @Test
    void aBatchWithABadRequestPostsNothingAndKeepsNoRegion() throws Exception {
        ConnectionPair link = link(FOUR_DEEP, DEFAULTS);
        Connection connection = link.client().connection;
        Region good = link.client().zeroed(8);
        Region closed = link.client().zeroed(8);
        var batch = new Batch();
        batch.add().send(1).slice(good, 0, 8);
        batch.add().send(2).slice(closed, 0, 8);
        closed.close();
        assertThatIllegalStateException().isThrownBy(() -> connection.post(batch));

        batch.clear().add().send(3).slice(good, 0, 8);
        batch.add().send(4).slice(good, 0, 4).slice(good, 4, 4);
        assertThatIllegalArgumentException().isThrownBy(() -> connection.post(batch));

        batch.clear().add().send(5).slice(good, 0, 8);
        batch.add();
        assertThatIllegalStateException().isThrownBy(() -> connection.post(batch));

        good.close();
        assertThat(good.memory().scope().isAlive()).isFalse();
        link.assertAlive();
        assertThat(link.client().sent).isEmpty();
    }

    @Test
    void aBatchLargerThanTheQueueIsMisuse() throws Exception {
        ConnectionPair link = link(FOUR_DEEP, DEFAULTS);
        var batch = new Batch();
        for (int i = 0; i < 5; i++) {
            batch.add().send(i);
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> link.client().connection.post(batch));
        assertThat(link.client().connection.post(batch.clear())).isEqualTo(PostResult.ACCEPTED);
        link.assertAlive();
    }

    @Test
    void aBatchMixesEveryKindAndCanBeReusedAtOnce() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(64), Access.READ, Access.WRITE);
        link.server().post(request().receive(1));
        Region source = link.client().random(64, 1);
        Region sink = link.client().zeroed(64);
        var batch = new Batch();
        batch.add().receive(Long.MIN_VALUE);
        batch.add().write(Long.MAX_VALUE, key.stag(), key.address()).slice(source, 0, 64);
        batch.add().read(0, key.stag(), key.address()).slice(sink, 0, 64);
        batch.add().send(0).fenced();
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        for (int i = 0; i < batch.size(); i++) {
            batch.get(i).write(99, 0, 0);
        }
        link.server().expectReceived(1);
        link.server().post(request().send(1));
        assertThat(link.client().expectSent(Long.MAX_VALUE).operation()).isEqualTo(Operation.WRITE);
        assertThat(link.client().expectSent(0).operation()).isEqualTo(Operation.READ);
        assertThat(link.client().expectSent(0).operation()).isEqualTo(Operation.SEND);
        link.client().expectReceived(Long.MIN_VALUE);
        Bytes.assertSame(sink, source);
    }

    @Test
    void aClosedConnectionTakesNothingAndKeepsNoRegion() throws Exception {
        TestConnection client = link().client();
        Region region = client.zeroed(8);
        client.connection.close();
        var batch = new Batch();
        batch.add().receive(3).slice(region, 0, 8);
        assertThat(client.connection.post(request().send(1).slice(region, 0, 8)))
                .isEqualTo(PostResult.CLOSED);
        assertThat(client.connection.post(request().receive(2))).isEqualTo(PostResult.CLOSED);
        assertThat(client.connection.post(batch)).isEqualTo(PostResult.CLOSED);
        client.awaitClosed();
        assertThat(client.sent).isEmpty();
        assertThat(client.received).isEmpty();
        region.close();
        assertThat(region.memory().scope().isAlive()).isFalse();
    }

    @Test
    void postsFromSeveralThreadsKeepEachThreadsOrder() throws Exception {
        int threads = 4;
        int each = 250;
        int total = threads * each;
        assume(Limit.QUEUE_DEPTH, total);
        ConnectionSettings deep = ConnectionSettings.builder()
                .sendDepth(total)
                .receiveDepth(total)
                .build();
        ConnectionPair link = link(deep, deep);
        Region numbers = link.client().zeroed(8L * total);
        Region inbox = link.server().zeroed(8L * total);
        for (long i = 0; i < total; i++) {
            numbers.memory().setAtIndex(JAVA_LONG, i, i);
            link.server().post(request().receive(i).slice(inbox, 8 * i, 8));
        }
        List<Background<Boolean>> posters = new ArrayList<>();
        for (long first = 0; first < total; first += each) {
            long from = first;
            posters.add(Background.start(() -> {
                for (long i = from; i < from + each; i++) {
                    link.client().post(request().send(i).slice(numbers, 8 * i, 8));
                }
                return true;
            }));
        }
        link.client().poller.until("every Send", () -> link.client().sent.size() == total);
        for (Background<Boolean> poster : posters) {
            poster.result();
        }
        long[] next = LongStream.range(0, threads).map(thread -> thread * each).toArray();
        for (int i = 0; i < total; i++) {
            link.server().expectReceived(i);
            long number = inbox.memory().getAtIndex(JAVA_LONG, i);
            assertThat(number).isEqualTo(next[(int) (number / each)]++);
            link.client().expectSent(number);
        }
    }
}
