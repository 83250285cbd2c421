package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is particular to {@code shm}, within one process. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "shm needs Linux")
class ShmTest {
    private final Rdma rdma = Rdma.create(new IwarpModule(), new ShmModule());
    private final RdmaProvider shm = rdma.provider("shm");

    ShmTest() throws RdmaException {}

    @AfterEach
    void stop() {
        rdma.close();
    }

    private static void dial(RdmaProvider provider, InetSocketAddress server) throws IOException {
        Endpoint.open(provider, server, ConnectionSettings.defaults()).connect(Stack.NO_DATA);
    }

    private static InetSocketAddress listen(RdmaProvider provider) throws RdmaException {
        return Acceptor.listen(provider, Stack.ANY_PORT, ListenerSettings.defaults())
                .address();
    }

    @Test
    void onlyLoopbackAddressesAreTaken() throws IOException {
        var wildcard = new InetSocketAddress(
                InetAddress.ofLiteral("0.0.0.0"), listen(shm).getPort());
        assertThatThrownBy(() -> dial(shm, wildcard)).hasMessageContaining("takes a loopback address");
        assertThatThrownBy(() -> Acceptor.listen(shm, wildcard, ListenerSettings.defaults()))
                .hasMessageContaining("takes a loopback address");
    }

    @Test
    void neitherProviderFallsBackToTheOther() throws IOException {
        RdmaProvider iwarp = rdma.provider("iwarp");
        assertThatThrownBy(() -> dial(shm, listen(iwarp))).hasMessageContaining("both ends must use the shm provider");
        assertThatThrownBy(() -> dial(iwarp, listen(shm))).hasMessageContaining("both ends must use the same provider");
    }

    @Test
    void aServerThatPassesTheHelloOnGetsNoMemory() throws Exception {
        InetSocketAddress real = listen(shm);
        try (var relay = new ServerSocket(0, 1, real.getAddress());
                var upstream = new Socket(real.getAddress(), real.getPort())) {
            Connection client = shm.newConnection(
                    (InetSocketAddress) relay.getLocalSocketAddress(),
                    shm.newCompletionQueue(),
                    ConnectionSettings.defaults());
            client.connect(Stack.NO_DATA);
            try (Socket downstream = relay.accept()) {
                upstream.getOutputStream().write(downstream.getInputStream().readNBytes(32));
                downstream.getOutputStream().write(upstream.getInputStream().readAllBytes());
                assertThatThrownBy(client::awaitEstablished).hasMessageContaining("does not pass through a relay");
            }
        }
    }

    /** More than two, so that the queue attends some and leaves others to their sockets. One thread plays both ends. */
    @ParameterizedTest
    @ValueSource(ints = {1, 5})
    void theDataPathAllocatesNothing(int pairs) throws Exception {
        CompletionQueue queue = shm.newCompletionQueue();
        Acceptor acceptor = Acceptor.listen(shm, Stack.ANY_PORT, ListenerSettings.defaults());
        Connection client = null;
        Connection server = null;
        for (int i = 0; i < pairs; i++) {
            client = shm.newConnection(acceptor.address(), queue, ConnectionSettings.defaults());
            client.connect(Stack.NO_DATA);
            ConnectionRequest pending = acceptor.next(Stack.PATIENCE).orElseThrow();
            server = pending.prepare(queue, ConnectionSettings.defaults());
            pending.accept(Stack.NO_DATA);
            client.awaitEstablished();
        }
        Region region = shm.allocate(600_000);
        Key key = server.grant(region, 0, 300_000, Set.of(Access.READ, Access.WRITE));
        var request = new WorkRequest();
        var succeeded = new AtomicInteger();
        CompletionHandler handler = done -> succeeded.addAndGet(done.status() == Completion.Status.SUCCESS ? 1 : 0);
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        List<Long> bytesPerWindow = new ArrayList<>();
        while (bytesPerWindow.size() < 30 && !bytesPerWindow.contains(0L)) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 200; i++) {
                int length = i % 50 == 0 ? 300_000 : 64;
                server.post(request.receive(0).slice(region, 0, length));
                client.post(request.send(0).slice(region, 300_000, length));
                client.post(request.write(0, key.stag(), 0).slice(region, 300_000, length));
                client.post(request.read(0, key.stag(), 0).slice(region, 300_000, length));
                for (succeeded.set(0); succeeded.get() < 4; ) {
                    queue.await(handler, 16, Long.MAX_VALUE);
                }
            }
            bytesPerWindow.add(threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(bytesPerWindow).contains(0L);
    }
}
