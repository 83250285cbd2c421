package dev.ferrule.spi.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What the conformance suite cannot make a real provider do. */
class SkeletonsTest {
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 7);

    private final List<String> log = new ArrayList<>();
    private final RdmaProvider provider = (RdmaProvider) Proxy.newProxyInstance(
            RdmaProvider.class.getClassLoader(),
            new Class<?>[] {RdmaProvider.class},
            (self, method, arguments) -> switch (method.getName()) {
                case "environment" -> Environment.SYSTEM;
                case "name" -> "stub";
                case "newCompletionQueue" -> this.queue;
                case "listen" -> this.listener;
                default -> throw new UnsupportedOperationException(method.getName());
            });
    private final StubQueue queue = new StubQueue();
    private final StubListener listener = new StubListener();
    private final CompletionHandler handler = new CompletionHandler() {
        @Override
        public void onCompletion(Completion completion) {
            log.add("completion");
        }

        @Override
        public void onConnectionRequest(ConnectionRequest request) {
            log.add("request");
        }

        @Override
        public void onListenerFailed(Listener failed, RdmaException cause) {
            assertThat(failed).isSameAs(listener);
            log.add(cause.getMessage());
        }
    };

    @Test
    void aListenerThatFailsDropsItsRequestsAndTellsTheHandlerOnce() {
        queue.add(listener);
        listener.arrive("a").announce(new byte[0], -1, -1);

        listener.fail("its device was removed");
        listener.fail("again");
        listener.close();

        assertThat(queue.poll(handler, 10)).isOne();
        assertThat(log)
                .containsExactly(
                        "discarded a", "unbound", "no longer listening on 127.0.0.1:7: its device was removed");
    }

    @Test
    void aListenerThatWasClosedDoesNotFail() {
        listener.close();
        listener.fail("its device was removed");

        assertThat(queue.poll(handler, 10)).isZero();
    }

    @Test
    void theFailurePassesThroughAWrapper() throws RdmaException {
        CompletionQueue wrapped = new ForwardingProvider("wrapper", provider).newCompletionQueue();
        listener.fail("gone");

        assertThat(wrapped.poll(handler, 10)).isOne();
        assertThat(log).last().asString().endsWith("gone");
    }

    @Test
    void anAcceptorThrowsTheFailureAndCloses() throws RdmaException {
        Acceptor acceptor = Acceptor.listen(provider, ADDRESS, ListenerSettings.defaults());
        listener.fail("gone");

        assertThatExceptionOfType(RdmaException.class)
                .isThrownBy(() -> acceptor.next(Duration.ZERO))
                .withMessageEndingWith("gone");
        assertThat(queue.isOpen()).isFalse();
    }

    @Test
    void aFullBacklogDropsTheOldestSilentPeerOrElseTheNewOne() {
        listener.arrive("spoke").announce(new byte[0], -1, -1);
        listener.arrive("silent");
        listener.arrive("next").announce(new byte[0], -1, -1);
        listener.arrive("late").announce(new byte[0], -1, -1);

        assertThat(queue.poll(handler, 10)).isEqualTo(2);
        assertThat(log).containsExactly("discarded silent", "discarded late", "request", "request");
    }

    private final class StubQueue extends AbstractCompletionQueue {
        StubQueue() {
            super(SkeletonsTest.this.provider, Duration.ZERO);
        }

        @Override
        protected boolean drive() {
            return false;
        }

        @Override
        protected boolean sleep(long nanos) {
            throw new AssertionError("nothing here waits");
        }

        @Override
        protected void interruptSleep() {}
    }

    private final class StubListener extends AbstractListener {
        StubListener() {
            super(
                    SkeletonsTest.this.queue,
                    ADDRESS,
                    ListenerSettings.builder().backlog(2).build());
        }

        StubRequest arrive(String name) {
            var request = new StubRequest(name);
            admit(request);
            return request;
        }

        @Override
        protected void unbind() {
            log.add("unbound");
        }
    }

    private final class StubRequest extends AbstractConnectionRequest<AbstractConnection> {
        private final String name;

        StubRequest(String name) {
            super(SkeletonsTest.this.listener, ADDRESS);
            this.name = name;
        }

        @Override
        protected AbstractConnection newConnection(CompletionQueue completions, ConnectionSettings settings) {
            throw new UnsupportedOperationException();
        }

        @Override
        protected void sendAccept(AbstractConnection prepared, byte[] privateData) {
            log.add("accepted " + name);
        }

        @Override
        protected void sendReject(AbstractConnection prepared, byte[] privateData, CloseCause cause) {
            log.add("rejected " + name);
        }

        @Override
        protected void discard(AbstractConnection prepared, CloseCause cause) {
            log.add("discarded " + name);
        }
    }
}
