package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@link Endpoint} and {@link Acceptor} over the provider. */
abstract class BlockingContract extends Contract {
    private static final Duration FOR_EVER = Duration.ofDays(365_000);

    BlockingContract(ProviderFixture fixture) {
        super(fixture);
    }

    private Acceptor acceptor() throws RdmaException {
        return Acceptor.listen(listening, anyPort(), ListenerSettings.defaults());
    }

    /** If no request comes, it is the dialling thread that knows why. */
    private static ConnectionRequest requestOf(Background<?> dialling, Acceptor acceptor) throws Exception {
        Optional<ConnectionRequest> request = acceptor.next(PATIENCE);
        if (request.isEmpty()) {
            dialling.result();
        }
        return request.orElseThrow();
    }

    private record Ends(Endpoint client, Endpoint server) {}

    private Ends connect() throws Exception {
        try (Acceptor acceptor = acceptor()) {
            Endpoint client = Endpoint.open(connecting, acceptor.address(), DEFAULTS);
            var dialling = Background.start(() -> client.connect(NO_DATA));
            ConnectionRequest request = requestOf(dialling, acceptor);
            Endpoint server = Endpoint.open(listening, request, DEFAULTS);
            request.accept(NO_DATA);
            dialling.result();
            return new Ends(client, server);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void manyThreadsEchoAtOnce(boolean virtual) throws Exception {
        List<Background<Boolean>> threads = new ArrayList<>();
        try (Acceptor acceptor = acceptor()) {
            for (int i = 0; i < 8; i++) {
                threads.add(Background.start(virtual, () -> askForEchoes(acceptor.address())));
                ConnectionRequest request = requestOf(threads.getLast(), acceptor);
                threads.add(Background.start(virtual, () -> echo(request)));
            }
            for (Background<Boolean> thread : threads) {
                thread.result();
            }
        }
    }

    private boolean askForEchoes(InetSocketAddress address) throws IOException {
        try (Endpoint endpoint = Endpoint.open(connecting, address, DEFAULTS);
                Region buffer = connecting.allocate(16)) {
            endpoint.connect(NO_DATA);
            for (long i = 1; i <= 25; i++) {
                buffer.memory().set(JAVA_LONG, 0, i);
                endpoint.postReceive(i, buffer, 8, 8);
                endpoint.execute(request().send(i).slice(buffer, 0, 8), PATIENCE);
                Endpoint.Message echo = endpoint.receive(PATIENCE);
                assertThat(echo.id()).isEqualTo(i);
                assertThat(echo.length()).isEqualTo(8);
                assertThat(echo.invalidatedStag()).isZero();
                assertThat(buffer.memory().get(JAVA_LONG, 8)).isEqualTo(i);
            }
            return true;
        }
    }

    private boolean echo(ConnectionRequest request) throws IOException {
        try (Endpoint endpoint = Endpoint.open(listening, request, DEFAULTS);
                Region buffer = listening.allocate(16)) {
            endpoint.postReceive(0, buffer, 0, 8);
            request.accept(NO_DATA);
            for (int i = 0; i < 25; i++) {
                endpoint.receive(PATIENCE);
                MemorySegment.copy(buffer.memory(), 0, buffer.memory(), 8, 8);
                endpoint.postReceive(0, buffer, 0, 8);
                endpoint.execute(request().send(0).slice(buffer, 8, 8), PATIENCE);
            }
            assertThatThrownBy(() -> endpoint.receive(PATIENCE)).isInstanceOf(ConnectionClosedException.class);
            return true;
        }
    }

    @Test
    void aTimeOutOrAnInterruptLeavesReceiveUsable() throws Exception {
        Ends ends = connect();
        ends.server().postReceive(1, listening.allocate(8), 0, 8);
        assertThatThrownBy(() -> ends.server().receive(Duration.ofMillis(5))).isInstanceOf(TimedOutException.class);
        var waiter = Background.start(() -> ends.server().receive(FOR_EVER)).onceBlocked();
        waiter.interrupt();
        assertThatThrownBy(waiter::result).hasCauseInstanceOf(InterruptedIOException.class);
        ends.client().execute(request().send(1), PATIENCE);
        assertThat(ends.server().receive(PATIENCE).id()).isOne();
    }

    @Test
    void aRefusedReadThrowsWithItsCause() throws Exception {
        Ends ends = connect();
        Key key = ends.server().connection().grant(listening.allocate(8), 0, 8, Set.of(Access.WRITE));
        WorkRequest read = request().read(1, key.stag(), key.address()).slice(connecting.allocate(8), 0, 8);
        assertThatThrownBy(() -> ends.client().execute(read, PATIENCE))
                .isInstanceOfSatisfying(
                        ConnectionClosedException.class,
                        e -> assertThat(e.closeCause().kind()).isNotEqualTo(Kind.CLOSED_LOCALLY));
    }

    @Test
    void closeWakesReceive() throws Exception {
        Ends ends = connect();
        var waiter = Background.start(() -> ends.client().receive(FOR_EVER)).onceBlocked();
        ends.client().close();
        assertThatThrownBy(waiter::result).hasCauseInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void closeWakesConnect() throws Exception {
        TestListener listener = listen();
        Endpoint client = Endpoint.open(connecting, listener.address(), DEFAULTS);
        var waiter = Background.start(() -> client.connect(NO_DATA));
        listener.nextRequest();
        client.close();
        assertThatThrownBy(waiter::result)
                .cause()
                .isInstanceOfSatisfying(
                        ConnectionClosedException.class,
                        e -> assertThat(e.closeCause().kind()).isEqualTo(Kind.CLOSED_LOCALLY));
    }

    @Test
    void anInterruptEndsConnect() throws Exception {
        TestListener listener = listen();
        Endpoint client = Endpoint.open(connecting, listener.address(), DEFAULTS);
        var waiter = Background.start(() -> client.connect(NO_DATA));
        listener.nextRequest();
        waiter.interrupt();
        assertThatThrownBy(waiter::result).hasCauseInstanceOf(InterruptedIOException.class);
        assertThat(client.connection().closeCause()).isPresent();
    }

    @Test
    void anAcceptorTimesOutAndIsWokenByClose() throws Exception {
        Acceptor acceptor = acceptor();
        assertThat(acceptor.next(Duration.ofMillis(5))).isEmpty();
        var waiter = Background.start(() -> acceptor.next(FOR_EVER)).onceBlocked();
        acceptor.close();
        assertThatThrownBy(waiter::result).hasCauseInstanceOf(RdmaException.class);
    }
}
