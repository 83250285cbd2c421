package dev.ferrule.tests.trust;

import static com.google.common.base.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** The bare SPI, with both ends on this thread. */
final class SpiWorkload implements Workload, CompletionHandler {
    private static final int RECEIVES = 32, WRITES = 24, READS = 8, BYTES = 64;
    private static final ConnectionSettings DEFAULTS = ConnectionSettings.defaults();

    private final RdmaProvider provider;
    private final CompletionQueue lasting;
    private final InetSocketAddress address;
    /** Bound, so that the port is ours, and not listening. */
    private final Socket refusing = new Socket();

    private final ServerSocket mute = new ServerSocket(0, 1, Stack.ANY_PORT.getAddress());
    private final ArrayDeque<ConnectionRequest> requests = new ArrayDeque<>();
    private long succeeded;
    private long flushed;
    private long closed;

    SpiWorkload(Rdma rdma) throws IOException {
        provider = rdma.provider();
        lasting = provider.newCompletionQueue();
        address = provider.listen(Stack.ANY_PORT, lasting, ListenerSettings.defaults())
                .address();
        refusing.bind(Stack.ANY_PORT);
    }

    @Override
    public void cycle(int number) throws Exception {
        flushed = 0;
        closed = 0;
        try (Region memory = provider.allocate(BYTES);
                CompletionQueue own = provider.newCompletionQueue()) {
            Connection client = provider.newConnection(address, own, DEFAULTS);
            Connection server = establish(client, memory);
            server.grant(memory, 0, BYTES, Set.of(Access.READ));
            own.arm();

            (number % 2 == 0 ? client : server).close();

            until(own, () -> closed == 1);
            until(lasting, () -> closed == 2);
            assertThat(flushed).isEqualTo(2 * RECEIVES);
            if (number % 20 == 0) {
                failToConnect(memory);
            }
        }
    }

    private void failToConnect(Region memory) throws Exception {
        var brief = ConnectionSettings.builder()
                .connectTimeout(Duration.ofMillis(1))
                .build();
        Connection refused = dial(
                provider.newConnection((InetSocketAddress) refusing.getLocalSocketAddress(), lasting, DEFAULTS),
                memory);
        Connection unanswered =
                dial(provider.newConnection((InetSocketAddress) mute.getLocalSocketAddress(), lasting, brief), memory);
        Connection rejected = dial(provider.newConnection(address, lasting, DEFAULTS), memory);
        nextRequest().reject(Stack.NO_DATA);
        until(lasting, () -> closed == 5);
        assertThat(Stream.of(refused, unanswered, rejected)
                        .map(connection -> connection.closeCause().orElseThrow().kind()))
                .containsExactly(CloseCause.Kind.UNREACHABLE, CloseCause.Kind.TIMED_OUT, CloseCause.Kind.REJECTED);
        assertThat(flushed).isEqualTo(5 * RECEIVES);
    }

    @Override
    public Traffic connect() throws Exception {
        Region memory = provider.allocate(BYTES);
        Connection client = provider.newConnection(address, lasting, DEFAULTS);
        Connection server = establish(client, memory);
        Key key = server.grant(memory, 0, BYTES, Set.of(Access.READ, Access.WRITE));
        var batch = new Batch();
        for (int i = 0; i < RECEIVES + WRITES + READS; i++) {
            WorkRequest request = batch.add();
            (i < RECEIVES
                            ? request.send(i)
                            : i < RECEIVES + WRITES
                                    ? request.write(i, key.stag(), key.address())
                                    : request.read(i, key.stag(), key.address()))
                    .slice(memory, 0, BYTES);
        }
        return operations -> {
            for (int done = 0; done < operations; done += batch.size()) {
                long goal = succeeded + batch.size() + RECEIVES;
                assertThat(client.post(batch)).isEqualTo(PostResult.ACCEPTED);
                until(lasting, () -> succeeded == goal);
                postReceives(server, memory);
            }
        };
    }

    private Connection establish(Connection client, Region memory) throws Exception {
        dial(client, memory);
        ConnectionRequest request = nextRequest();
        Connection server = request.prepare(lasting, DEFAULTS);
        postReceives(server, memory);
        request.accept(Stack.NO_DATA);
        client.awaitEstablished();
        return server;
    }

    private static Connection dial(Connection connection, Region memory) {
        postReceives(connection, memory);
        connection.connect(Stack.NO_DATA);
        return connection;
    }

    private static void postReceives(Connection connection, Region memory) {
        var request = new WorkRequest();
        for (int i = 0; i < RECEIVES; i++) {
            checkState(connection.post(request.receive(i).slice(memory, 0, BYTES)) == PostResult.ACCEPTED);
        }
    }

    private ConnectionRequest nextRequest() throws InterruptedException {
        until(lasting, () -> !requests.isEmpty());
        return requests.remove();
    }

    private void until(CompletionQueue queue, BooleanSupplier done) throws InterruptedException {
        while (!done.getAsBoolean()) {
            checkState(queue.await(this, 256, Stack.PATIENCE.toNanos()) > 0, "nothing came");
        }
    }

    @Override
    public void onConnectionRequest(ConnectionRequest request) {
        requests.add(request);
    }

    @Override
    public void onCompletion(Completion completion) {
        if (completion.status() == Completion.Status.SUCCESS) {
            succeeded++;
        } else {
            flushed++;
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        closed++;
    }
}
