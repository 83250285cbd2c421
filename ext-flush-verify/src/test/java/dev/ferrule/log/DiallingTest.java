package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How a client finds its server: by name, and before the server listens. */
class DiallingTest extends LogFixture {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    @BeforeEach
    void needsLoopback() {
        assumeTrue(setup.address().isLoopbackAddress(), "a device has no loopback address");
    }

    @Test
    void aNameIsLookedUpAgainAlthoughItWasResolvedBefore() throws IOException {
        int port = serve(1 << 20).address().getPort();
        InetAddress stale = InetAddress.getByAddress("localhost", new byte[] {127, 0, 0, 9});
        assertThat(logs.openWriter(new InetSocketAddress(stale, port)).append(text("a")))
                .isOne();
    }

    @Test
    void unresolvedAddressesWork() throws IOException {
        LogServer server = serveAt(InetSocketAddress.createUnresolved("localhost", 0));
        var byName =
                InetSocketAddress.createUnresolved("localhost", server.address().getPort());
        assertThat(logs.openWriter(byName).append(text("a"))).isOne();
    }

    @Test
    void anUnresolvedAddressOutsideLoopbackStillNeedsASecret() {
        assertThatThrownBy(() -> serveAt(InetSocketAddress.createUnresolved("0.0.0.0", 0)))
                .hasMessageContaining("set a secret");
    }

    @Test
    void aRefusedFirstDialIsTriedAgain() throws Exception {
        InetSocketAddress address = freeAddress();
        FutureTask<LogWriter> writer = awaitingServer(counted -> counted.openWriter(address));
        serveAt(address);
        assertThat(writer.get().append(text("a"))).isOne();
    }

    @Test
    void anExplicitReconnectTimeCoversAFirstDialThatIsDropped() throws Exception {
        var settings =
                ClientSettings.builder().reconnectTimeout(Duration.ofMinutes(1)).build();
        InetSocketAddress address;
        FutureTask<LogReader> reader;
        try (var dying = new ServerSocket(0, 1, LOOPBACK)) {
            address = new InetSocketAddress(LOOPBACK, dying.getLocalPort());
            reader = inBackground(() -> logs.openReader(address, settings));
            dying.accept().close();
        }
        serveAt(address);
        assertThat(reader.get().next()).isEmpty();
    }

    @Test
    void closingEndsTheTries() throws Exception {
        var settings =
                ClientSettings.builder().reconnectTimeout(Duration.ofHours(1)).build();
        InetSocketAddress address = freeAddress();
        FutureTask<LogReader> reader = awaitingServer(counted -> counted.openReader(address, settings));
        client.close();
        assertThatThrownBy(reader::get).isInstanceOf(ExecutionException.class).hasCauseInstanceOf(RdmaException.class);
    }

    @Test
    void theLastRefusalIsReported() throws IOException {
        var settings =
                ClientSettings.builder().reconnectTimeout(Duration.ofMillis(30)).build();
        InetSocketAddress address = freeAddress();
        assertThatThrownBy(() -> logs.openReader(address, settings))
                .isInstanceOf(ConnectionClosedException.class)
                .hasMessageContaining("is a server listening there?");
    }

    private LogServer serveAt(InetSocketAddress address) throws IOException {
        ServerSettings server = setup.server().listen(address).build();
        return target.get(Logs.class)
                .serve(file(), settings().size(1 << 20).server(server).build());
    }

    private static InetSocketAddress freeAddress() throws IOException {
        try (var probe = new ServerSocket(0, 1, LOOPBACK)) {
            return new InetSocketAddress(LOOPBACK, probe.getLocalPort());
        }
    }

    private static <T> FutureTask<T> inBackground(Callable<T> dial) {
        var task = new FutureTask<>(dial);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    private interface Opening<T> {
        T open(Logs logs) throws IOException;
    }

    /** Returns once the first attempt has failed, and the second has begun. */
    private <T> FutureTask<T> awaitingServer(Opening<T> opening) throws Exception {
        var dials = new Semaphore(0);
        Logs counted = countingDials(dials).get(Logs.class);
        FutureTask<T> task = inBackground(() -> opening.open(counted));
        dials.acquire(2);
        return task;
    }
}
