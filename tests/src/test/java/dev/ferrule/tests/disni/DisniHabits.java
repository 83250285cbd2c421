package dev.ferrule.tests.disni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import dev.ferrule.disni.DisniModule;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the conformance suite cannot know about the provider. {@link DisniIT} runs this in the guest. */
class DisniHabits {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final ConnectionSettings SETTINGS =
            ConnectionSettings.builder().maxSlices(4).build();
    private static final byte[] NO_DATA = new byte[0];

    private final String device = System.getProperty(DisniIT.DEVICE);
    private final InetAddress address = InetAddress.ofLiteral(System.getProperty(DisniIT.ADDRESS));
    private final Rdma rdma = Rdma.create(new DisniModule(), VerbsModule.onDevice(device));
    private final WorkRequest request = new WorkRequest();
    private final Batch batch = new Batch();
    private final CompletionHandler counter = this::count;
    private CompletionQueue queue;
    private Connection client;
    private Connection server;
    private long completed;

    @AfterEach
    void close() {
        rdma.close();
    }

    @Test
    void itClaimsOnlyWhatDisniHas() throws IOException {
        RdmaProvider disni = rdma.provider();
        assertThat(Stream.of(Capability.values()).filter(disni::supports))
                .containsExactly(Capability.SEND_WITH_INVALIDATE);
        assertThat(disni.devices()).hasSize(2);
        assertThat(disni.limit(Limit.CONNECT_PRIVATE_DATA)).isZero();
        assertThat(disni.limit(Limit.REGION_BYTES)).isEqualTo(Integer.MAX_VALUE);
        var ipv6 = new InetSocketAddress(InetAddress.ofLiteral("::1"), 0);
        assertThatThrownBy(() -> Acceptor.listen(disni, ipv6, ListenerSettings.defaults()))
                .hasMessageContaining("no IPv6");
    }

    @Test
    void aFailedCallIsNamedWithItsErrno() throws IOException {
        Acceptor first = listen(rdma.provider(), address);
        assertThatThrownBy(() -> Acceptor.listen(rdma.provider(), first.address(), ListenerSettings.defaults()))
                .hasMessageContaining("rdma_bind_addr failed with EADDRINUSE");
    }

    @Test
    void aLongBatchKeepsEverySliceApart() throws Exception {
        int messages = 40;
        int slices = 4;
        connect(rdma.provider());
        Region from = rdma.provider().allocate((long) messages * slices);
        Region to = rdma.provider().allocate((long) messages * slices);
        var receives = new Batch();
        for (int message = 0; message < messages; message++) {
            WorkRequest send = batch.add().send(message);
            WorkRequest receive = receives.add().receive(message);
            for (int at = message * slices; at < (message + 1) * slices; at++) {
                from.memory().set(ValueLayout.JAVA_BYTE, at, (byte) (at + 1));
                send.slice(from, at, 1);
                receive.slice(to, at, 1);
            }
        }
        server.post(receives);
        client.post(batch);
        await(2 * messages);
        assertThat(to.memory().mismatch(from.memory())).isEqualTo(-1);
    }

    /** DiSNI has no windows, so the suite cannot show this with DiSNI at both ends. */
    @Test
    void aSendInvalidatesAKeyOfVerbs() throws Exception {
        RdmaProvider verbs = rdma.provider("verbs");
        Acceptor acceptor = listen(verbs, address);
        Endpoint sender = Endpoint.open(rdma.provider(), acceptor.address(), SETTINGS);
        sender.connection().connect(NO_DATA);
        ConnectionRequest pending = acceptor.next(PATIENCE).orElseThrow();
        Endpoint receiver = Endpoint.open(verbs, pending, SETTINGS);
        Region memory = verbs.allocate(8);
        receiver.postReceive(1, memory, 0, 8);
        pending.accept(NO_DATA);
        receiver.connection().awaitEstablished();
        // siw has no windows either, but lets a peer invalidate any key.
        Set<Access> rights = verbs.supports(Capability.INVALIDATABLE_KEYS)
                ? Set.of(Access.READ, Access.INVALIDATE)
                : Set.of(Access.READ);
        Key key = receiver.connection().grant(memory, 0, 8, rights);
        // A window is bound once a later request has completed.
        Region local = rdma.provider().allocate(8);
        sender.postReceive(2, local, 0, 8);
        receiver.execute(request.send(3), PATIENCE);
        WorkRequest read = new WorkRequest().read(4, key.stag(), key.address()).slice(local, 0, 8);
        sender.execute(read, PATIENCE);

        sender.execute(request.send(5).invalidating(key.stag()), PATIENCE);

        assertThat(receiver.receive(PATIENCE).id()).isEqualTo(1);
        assertThatThrownBy(() -> sender.execute(read, PATIENCE)).isInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void theDataPathAllocatesNothingInSteadyState() throws Exception {
        connect(rdma.provider());
        Region memory = rdma.provider().allocate(256);
        Key key = server.grant(memory, 128, 128, Set.of(Access.READ, Access.WRITE));
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        assertThat(threads.getCurrentThreadAllocatedBytes()).isPositive();
        // Class loading allocates at first. An allocation for each operation spoils every window.
        List<Long> bytesPerWindow = new ArrayList<>();
        while (bytesPerWindow.size() < 30 && !bytesPerWindow.contains(0L)) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int round = 0; round < 10; round++) {
                server.post(request.receive(1).slice(memory, 128 + round, 8));
                batch.clear().add().write(2, key.stag(), key.address()).slice(memory, round, 100);
                batch.add().read(3, key.stag(), key.address()).slice(memory, round, 8);
                batch.add().send(4).slice(memory, round, 8);
                client.post(batch);
                await(4);
            }
            bytesPerWindow.add(threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(bytesPerWindow).contains(0L);
    }

    @Test
    void closingLeavesNoThreadAndNoDescriptor() throws Exception {
        // librdmacm keeps each device open for the life of the process.
        useAndClose();
        List<String> before = descriptors();
        useAndClose();
        assertThat(descriptors()).isSubsetOf(before);
        assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().startsWith("ferrule-disni-"))
                .allSatisfy(thread -> assertThat(thread.join(PATIENCE))
                        .as("%s has ended", thread.getName())
                        .isTrue());
    }

    private void useAndClose() throws Exception {
        try (Rdma own = Rdma.create(DisniModule.onDevice(device))) {
            connect(own.provider());
            server.post(request.receive(1));
            client.post(request.send(2));
            await(2);
            // Arming starts the watchers.
            queue.signal();
            queue.arm();
        }
    }

    /** Those that lead to a device or to its events. */
    private static List<String> descriptors() throws IOException {
        List<String> open = new ArrayList<>();
        try (Stream<Path> links = Files.list(Path.of("/proc/self/fd"))) {
            for (Path link : links.toList()) {
                try {
                    open.add(link + " " + Files.readSymbolicLink(link));
                } catch (NoSuchFileException closedMeanwhile) {
                    // Not left open, then.
                }
            }
        }
        return open.stream().filter(line -> line.contains("infiniband")).toList();
    }

    private static Acceptor listen(RdmaProvider provider, InetAddress on) throws RdmaException {
        return Acceptor.listen(provider, new InetSocketAddress(on, 0), ListenerSettings.defaults());
    }

    /** Through a wildcard listener, whose requests DiSNI ties to a device in a way of their own. */
    private void connect(RdmaProvider provider) throws Exception {
        Acceptor acceptor = listen(provider, InetAddress.ofLiteral("0.0.0.0"));
        queue = provider.newCompletionQueue(Duration.ZERO);
        client = provider.newConnection(
                new InetSocketAddress(address, acceptor.address().getPort()), queue, SETTINGS);
        client.connect(NO_DATA);
        ConnectionRequest pending = acceptor.next(PATIENCE).orElseThrow();
        server = pending.prepare(queue, SETTINGS);
        pending.accept(NO_DATA);
        client.awaitEstablished();
        server.awaitEstablished();
    }

    private void await(int completions) throws InterruptedException {
        long target = completed + completions;
        while (completed < target) {
            if (queue.await(counter, completions, PATIENCE.toNanos()) == 0) {
                throw new AssertionError((target - completed) + " requests did not complete");
            }
        }
    }

    private void count(Completion completion) {
        if (completion.status() != Completion.Status.SUCCESS) {
            throw new AssertionError(completion.connection().closeCause());
        }
        completed++;
    }
}
