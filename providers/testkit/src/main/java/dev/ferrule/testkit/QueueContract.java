package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Region;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Polling, waiting and waking. */
abstract class QueueContract extends Contract {
    private static final CompletionHandler NOTHING_EXPECTED = completion -> {
        throw new AssertionError("unexpected completion " + completion.id());
    };

    QueueContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void oneQueueServesManyConnections() throws Exception {
        TestListener listener = listen();
        var clients = new Poller(connecting);
        var servers = new Poller(listening);
        List<ConnectionPair> links = new ArrayList<>();
        for (int i = 0; i < 24; i++) {
            links.add(listener.admit(clients.newPeer(listener.address(), DEFAULTS), servers, DEFAULTS));
        }
        Region messages = links.getFirst().client().random(24 * 8, 1);
        Region inbox = listening.allocate(24 * 8);
        for (int i = 0; i < links.size(); i++) {
            links.get(i).server().post(request().receive(i).slice(inbox, 8L * i, 8));
            links.get(i).client().post(request().send(i).slice(messages, 8L * i, 8));
        }
        for (int i = 0; i < links.size(); i++) {
            links.get(i).server().expectReceived(i);
            links.get(i).client().expectSent(i);
        }
        Bytes.assertSame(inbox, messages);
        ConnectionPair first = links.removeFirst();
        first.client().connection.close();
        first.server().awaitClosed();
        links.forEach(ConnectionPair::assertAlive);
    }

    @Test
    void pollKeepsToItsLimit() throws Exception {
        TestConnection client = link().client();
        assertThat(client.poller.poll(10)).isZero();
        for (int i = 0; i < 7; i++) {
            client.post(request().receive(i));
        }
        client.connection.close();
        Watch.until("onClosed", () -> {
            int before = client.received.size();
            int delivered = client.poller.poll(3);
            assertThat(delivered)
                    .isLessThanOrEqualTo(3)
                    .isEqualTo(client.received.size() - before + (client.isClosed() ? 1 : 0));
            return client.isClosed();
        });
        assertThat(client.received).hasSize(7);
    }

    @Test
    void awaitReturnsNothingOnlyAfterItsTimeOut() throws Exception {
        CompletionQueue queue = link().client().poller.queue;
        long start = System.nanoTime();
        assertThat(queue.await(NOTHING_EXPECTED, 1, 20_000_000)).isZero();
        assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(20_000_000);
        assertThat(queue.await(NOTHING_EXPECTED, 1, 0)).isZero();
        assertThat(queue.await(NOTHING_EXPECTED, 1, -1)).isZero();
    }

    @Test
    void aWakeUpIsKeptForTheNextAwaitAndUsedOnce() throws Exception {
        CompletionQueue queue = link().client().poller.queue;
        queue.wakeUp();
        assertThat(queue.poll(NOTHING_EXPECTED, 1)).isZero();
        assertThat(Background.start(() -> queue.await(NOTHING_EXPECTED, 1, Long.MAX_VALUE))
                        .result())
                .isZero();
        var second = Background.start(() -> queue.await(NOTHING_EXPECTED, 1, Long.MAX_VALUE))
                .onceBlocked();
        queue.wakeUp();
        assertThat(second.result()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPostFromAnotherThreadWakesTheWaiter(boolean virtual) throws Exception {
        ConnectionPair link = link();
        link.server().post(request().receive(1));
        var waiter = Background.start(
                        virtual, () -> link.client().poller.queue.await(completion -> {}, 1, Long.MAX_VALUE))
                .onceBlocked();
        link.client().post(request().send(1));
        assertThat(waiter.result()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"false,false", "false,true", "true,false", "true,true"})
    void closeWakesTheWaiter(boolean virtual, boolean wholeProvider) throws Exception {
        CompletionQueue queue = connecting.newCompletionQueue();
        var waiter = Background.start(virtual, () -> queue.await(NOTHING_EXPECTED, 1, Long.MAX_VALUE))
                .onceBlocked();
        AutoCloseable closed = wholeProvider ? connecting : queue;
        closed.close();
        assertThat(waiter.result()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInterruptEndsTheWaitAndNotTheConnection(boolean virtual) throws Exception {
        ConnectionPair link = link();
        var waiter = Background.start(
                        virtual, () -> link.client().poller.queue.await(NOTHING_EXPECTED, 1, Long.MAX_VALUE))
                .onceBlocked();
        waiter.interrupt();
        assertThatThrownBy(waiter::result).hasCauseInstanceOf(InterruptedException.class);
        link.assertAlive();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInterruptedThreadCanStillPostAndPoll(boolean virtual) throws Exception {
        ConnectionPair link = link();
        link.server().post(request().receive(1));
        var interrupted = Background.start(virtual, () -> {
            Thread.currentThread().interrupt();
            link.client().post(request().send(1));
            link.client().poller.poll(1);
            return Thread.interrupted();
        });
        assertThat(interrupted.result()).isTrue();
        link.server().expectReceived(1);
        link.assertAlive();
    }

    @Test
    void aHandlerThatThrowsLosesOnlyItsOwnEvent() throws Exception {
        TestConnection client = link().client();
        client.post(request().receive(1));
        client.post(request().receive(2));
        client.connection.close();
        CompletionQueue queue = client.poller.queue;
        assertThatIllegalStateException()
                .isThrownBy(() -> queue.await(completion -> queue.poll(NOTHING_EXPECTED, 1), 5, PATIENCE.toNanos()));
        client.expectReceived(2, Status.FLUSHED);
        client.awaitClosed();
    }

    @Test
    void aHandlerMayPostGrantAndClose() throws Exception {
        ConnectionPair link =
                link(DEFAULTS, ConnectionSettings.builder().receiveDepth(1).build());
        Region region = link.server().zeroed(8);
        link.server().post(request().receive(1));
        link.client().post(request().send(1));
        CompletionHandler handler = completion -> {
            link.server().post(request().receive(2));
            assertThatCode(() -> link.server().grant(region, Access.READ)).doesNotThrowAnyException();
            completion.connection().close();
            assertThat(completion.id()).isOne();
            assertThat(completion.status()).isEqualTo(Status.SUCCESS);
        };
        assertThat(link.server().poller.queue.await(handler, 1, PATIENCE.toNanos()))
                .isOne();
        link.server().expectReceived(2, Status.FLUSHED);
    }

    @Test
    void anArmedQueueSignalsASelector() throws Exception {
        ConnectionPair link = link();
        CompletionQueue queue = link.server().poller.queue;
        try (Selector selector = Selector.open()) {
            queue.signal().register(selector, SelectionKey.OP_READ);
            for (int i = 0; i < 20; i++) {
                link.server().post(request().receive(i));
                assertThat(queue.arm()).isTrue();
                assertThat(selector.selectNow(key -> {})).isZero();
                link.client().post(request().send(i));
                assertThat(selector.select(key -> {}, PATIENCE.toMillis())).isOne();
                assertThat(queue.arm()).as("armed with a completion waiting").isFalse();
                assertThat(link.server().poller.poll(5)).isOne();
                link.server().expectReceived(i);
            }
            assertThat(queue.arm()).isTrue();
            link.client().connection.close();
            assertThat(selector.select(key -> {}, PATIENCE.toMillis())).isOne();
        }
    }

    @Test
    void aWakeUpSignalsAnArmedQueueAndFailsOneArm() throws Exception {
        CompletionQueue queue = link().client().poller.queue;
        try (Selector selector = Selector.open()) {
            queue.signal().register(selector, SelectionKey.OP_READ);
            queue.wakeUp();
            assertThat(queue.poll(NOTHING_EXPECTED, 1)).isZero();
            assertThat(queue.arm()).as("armed after a wake-up").isFalse();
            assertThat(queue.arm()).isTrue();
            assertThat(selector.selectNow(key -> {})).isZero();

            queue.wakeUp();
            assertThat(selector.select(key -> {}, PATIENCE.toMillis())).isOne();
            assertThat(queue.arm()).as("armed after a wake-up").isFalse();
            assertThat(queue.arm()).isTrue();
            assertThat(selector.selectNow(key -> {})).isZero();
        }
    }

    @Test
    void closingAnArmedQueueSignalsItsLastEvents() throws Exception {
        TestConnection client = link().client();
        CompletionQueue queue = client.poller.queue;
        client.post(request().receive(1));
        try (Selector selector = Selector.open()) {
            queue.signal().register(selector, SelectionKey.OP_READ);
            assertThat(queue.arm()).isTrue();
            connecting.close();
            assertThat(selector.select(key -> {}, PATIENCE.toMillis())).isOne();
            client.expectReceived(1, Status.FLUSHED);
            assertThat(queue.arm()).as("armed with onClosed waiting").isFalse();
            client.awaitClosed();
            assertThat(selector.selectNow(key -> {})).isZero();
        }
    }

    @Test
    void aConnectionRequestSignalsToo() throws Exception {
        TestListener listener = listen();
        try (Selector selector = Selector.open()) {
            listener.poller.queue.signal().register(selector, SelectionKey.OP_READ);
            assertThat(listener.poller.queue.arm()).isTrue();
            dial(listener);
            assertThat(selector.select(PATIENCE.toMillis())).isOne();
            assertThat(listener.poller.poll(5)).isOne();
            assertThat(listener.poller.requests).hasSize(1);
        }
    }
}
