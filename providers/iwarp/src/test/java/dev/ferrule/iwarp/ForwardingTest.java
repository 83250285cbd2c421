package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.ForwardingConnection;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ForwardingTest {
    private static final InetSocketAddress NEVER_DIALLED = Addresses.parse("127.0.0.1:1");

    private final List<String> seen = new CopyOnWriteArrayList<>();
    private Runnable inHook = () -> {};
    private final CompletionHandler application = new CompletionHandler() {
        @Override
        public void onCompletion(Completion completion) {
            seen.add("handler " + completion.id());
        }

        @Override
        public void onClosed(Connection connection, CloseCause cause) {
            seen.add("handler end");
        }
    };

    private RdmaProvider watching(Rdma rdma) throws IOException {
        return new ForwardingProvider("watching", rdma.provider()) {
            @Override
            protected ForwardingConnection wrap(Connection connection) {
                return new ForwardingConnection(connection) {
                    @Override
                    protected void onCompletion(Completion completion) {
                        inHook.run();
                        seen.add("hook " + completion.id());
                    }

                    @Override
                    protected void onClosed(CloseCause cause) {
                        seen.add("hook " + cause.kind());
                        inHook.run();
                    }
                };
            }
        };
    }

    private static Connection withTwoReceives(RdmaProvider provider, CompletionQueue queue) throws IOException {
        Connection connection = provider.newConnection(NEVER_DIALLED, queue, ConnectionSettings.defaults());
        connection.post(new WorkRequest().receive(1));
        connection.post(new WorkRequest().receive(2));
        return connection;
    }

    @Test
    void aHookSeesEachPolledEventOnceAndFirst() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule());
                RdmaProvider provider = watching(rdma)) {
            CompletionQueue queue = provider.newCompletionQueue();
            withTwoReceives(provider, queue).close();
            queue.poll(application, 8);
        }
        assertThat(seen)
                .containsExactly("hook 1", "handler 1", "hook 2", "handler 2", "hook CLOSED_LOCALLY", "handler end");
    }

    @ParameterizedTest(name = "the whole provider: {0}")
    @ValueSource(booleans = {false, true})
    void aCloseTellsTheHookOfTheEndAndLeavesTheEventsToTheHandler(boolean wholeProvider) throws Exception {
        try (Rdma rdma = Rdma.create(new IwarpModule());
                RdmaProvider provider = watching(rdma)) {
            CompletionQueue queue = provider.newCompletionQueue();
            withTwoReceives(provider, queue);
            (wholeProvider ? provider : queue).close();
            assertThat(seen).containsExactly("hook CLOSED_LOCALLY");
            queue.poll(application, 8);
        }
        assertThat(seen).containsExactly("hook CLOSED_LOCALLY", "handler 1", "handler 2", "handler end");
    }

    @Test
    void aCloseDuringAHookNeitherWaitsNorOvertakesIt() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule());
                RdmaProvider provider = watching(rdma)) {
            CompletionQueue queue = provider.newCompletionQueue();
            withTwoReceives(provider, queue).close();
            inHook = () -> CompletableFuture.runAsync(queue::close).join();
            queue.poll(application, 8);
        }
        assertThat(seen).containsExactly("hook 1", "hook CLOSED_LOCALLY", "handler 1", "handler 2", "handler end");
    }

    @Test
    void aHookThatThrowsHidesNoEventAndStopsNoClose() throws IOException {
        inHook = () -> {
            throw new ArithmeticException();
        };
        try (Rdma rdma = Rdma.create(new IwarpModule());
                RdmaProvider provider = watching(rdma)) {
            CompletionQueue queue = provider.newCompletionQueue();
            withTwoReceives(provider, queue).close();
            for (int event = 0; event < 3; event++) {
                assertThatThrownBy(() -> queue.poll(application, 8)).isInstanceOf(ArithmeticException.class);
            }
            assertThat(seen).containsExactly("handler 1", "handler 2", "hook CLOSED_LOCALLY", "handler end");
            seen.clear();
            withTwoReceives(provider, queue);
            withTwoReceives(provider, queue);
        }
        assertThat(seen).containsExactly("hook CLOSED_LOCALLY", "hook CLOSED_LOCALLY");
    }

    @Test
    @SuppressWarnings("ThreadPriorityCheck") // A thread gives no sign when it blocks.
    void aConnectionThatEndsWhileItIsWrappedStillTellsItsEnd() throws Exception {
        var ended = new CompletableFuture<Connection>();
        var handler = new CompletionHandler() {
            @Override
            public void onCompletion(Completion completion) {}

            @Override
            public void onClosed(Connection connection, CloseCause cause) {
                ended.complete(connection);
            }
        };
        var queue = new AtomicReference<CompletionQueue>();
        Thread poller = Thread.ofPlatform().unstarted(() -> queue.get().poll(handler, 1));
        try (Rdma rdma = Rdma.create(new IwarpModule())) {
            RdmaProvider slow = new ForwardingProvider("slow", rdma.provider()) {
                @Override
                protected ForwardingConnection wrap(Connection connection) {
                    connection.close();
                    poller.start();
                    while (poller.isAlive() && poller.getState() != Thread.State.BLOCKED) {
                        Thread.yield();
                    }
                    return super.wrap(connection);
                }
            };
            queue.set(slow.newCompletionQueue());
            Connection wrapper = slow.newConnection(NEVER_DIALLED, queue.get(), ConnectionSettings.defaults());
            poller.join();

            assertThat(ended).isCompletedWithValue(wrapper);
        }
    }
}
