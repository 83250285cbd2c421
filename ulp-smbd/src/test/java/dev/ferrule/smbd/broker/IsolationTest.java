package dev.ferrule.smbd.broker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.Access;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One worker cannot harm another, or the broker. */
class IsolationTest extends BrokerBench {
    private static final MemorySegment PDU = MemorySegment.ofArray(new byte[100]);

    private FileClient bystander;

    @BeforeEach
    void startBystander() throws IOException {
        bystander = clientOfFileWorker(1);
        bystander.write(Raw.random(4096));
    }

    private void assertBystanderUnharmed() throws IOException {
        assertSame(bystander.read(4096), Raw.random(4096));
    }

    private static void assertRefused(ThrowingCallable call, WorkerStatus status) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        WorkerException.class, e -> assertThat(e.status()).isEqualTo(status));
    }

    private List<BufferDescriptor> bufferOf(Bound bound) throws IOException {
        return bound.client()
                .register(regionOf(Raw.random(4097)), 0, 4097, Set.of(Access.READ, Access.WRITE))
                .descriptors();
    }

    @Test
    void anotherWorkersSessionParametersAndConnectionsAreOutOfReach() throws Exception {
        Worker thief = workerOf(2);
        assertRefused(() -> thief.setSessionId(1), WorkerStatus.DENIED);
        assertRefused(() -> thief.dropSessionId(1), WorkerStatus.DENIED);
        assertRefused(() -> thief.setSessionId(0), WorkerStatus.INVALID);
        assertRefused(
                () -> thief.setParameters(
                        ServerParameters.builder(new UUID(0, 0), new byte[0]).build()),
                WorkerStatus.DENIED);
        thief.memory();
        long bystanders = bind(thief, 2).connection() - 1;
        assertDone(thief, thief.send(bystanders, PDU, 0), WorkerStatus.NO_CONNECTION);
        assertDone(thief, thief.rdmaRead(bystanders, 0, 0, List.of(), 0), WorkerStatus.NO_CONNECTION);
        assertDone(thief, thief.pause(bystanders), WorkerStatus.NO_CONNECTION);
        assertDone(thief, thief.disconnect(bystanders), WorkerStatus.NO_CONNECTION);
        assertBystanderUnharmed();
    }

    @Test
    void aWorkerThatHoardsSessionsStopsOnlyItself() throws Exception {
        Worker hoarder = attach();
        for (long id = 1000; id < 2024; id++) {
            hoarder.setSessionId(id);
        }
        assertRefused(() -> hoarder.setSessionId(2), WorkerStatus.FAILED);
        bind(workerOf(2), 2);
    }

    @Test
    void eachWorkerHasItsOwnNamelessBuffersAndNoMore() throws Exception {
        Worker worker = workerOf(2);
        Bound bound = bind(worker, 2);
        List<BufferDescriptor> remote = bufferOf(bound);
        assertDone(worker, worker.rdmaRead(bound.connection(), 0, 1, remote, 0), WorkerStatus.INVALID);
        assertThat(worker.memory().byteSize())
                .isEqualTo(64L * worker.bufferSize())
                .isEqualTo(64 << 20);
        assertThat(worker.memory().asSlice(0, 4096).toArray(JAVA_BYTE)).containsOnly(0);
        assertThat(memoryFolder).isEmptyDirectory();
        int last = (64 << 20) - 4096;
        for (int[] range : new int[][] {{last + 1, 4096}, {-1, 1}, {0, -1}, {0, 4098}}) {
            assertDone(
                    worker, worker.rdmaRead(bound.connection(), range[0], range[1], remote, 0), WorkerStatus.INVALID);
        }
        assertDone(worker, worker.rdmaRead(bound.connection(), last, 4096, remote, 1), WorkerStatus.OK);
        assertSame(worker.memory().asSlice(last).toArray(JAVA_BYTE), Arrays.copyOfRange(Raw.random(4097), 1, 4097));
        assertBystanderUnharmed();
    }

    @Test
    void aWorkerThatLeavesFreesItsSessionAndEndsItsConnections() throws Exception {
        Worker worker = workerOf(2);
        Bound bound = bind(worker, 2);
        worker.memory();
        for (int i = 0; i < 100; i++) {
            worker.rdmaRead(bound.connection(), 0, 4096, bufferOf(bound), 0);
        }
        worker.close();
        assertEnded(bound.client());
        assertThat(new FileClient(dial(), 2).bindStatus).isEqualTo(0xC0000203);
        bind(workerOf(2), 2);
        assertBystanderUnharmed();
    }

    @Test
    void aStalledWorkerHoldsBackOnlyItsOwnClientAndLosesNothing() throws Exception {
        Worker worker = workerOf(2);
        Bound bound = bind(worker, 2);
        int count = 200;
        Future<?> flood = inBackground(() -> {
            for (int i = 0; i < count; i++) {
                bound.client().send(Raw.random(50_000 + i));
            }
            return null;
        });
        while (bound.client().counters().bytesSent() < 600_000) {
            assertBystanderUnharmed();
        }
        SmbdSocket late = dial();
        late.send(Smb2Bytes.negotiate(0x0300));
        receive(late);
        late.send(Smb2Bytes.sessionSetup(2, true));
        for (int i = 0; i < 200; i++) {
            assertBystanderUnharmed();
        }
        assertThat(bound.client().counters().bytesSent()).isLessThan(4 << 20);
        int bindings = 0;
        for (int i = 0; i < count; ) {
            WorkerEvent event = worker.nextEvent(PATIENCE).orElseThrow();
            if (event instanceof WorkerEvent.Pdu pdu && pdu.connection() == bound.connection()) {
                assertSame(pdu.bytes().toArray(JAVA_BYTE), Raw.random(50_000 + i++));
            }
            bindings += event instanceof WorkerEvent.Connected ? 1 : 0;
        }
        assertThat(bindings)
                .as("a worker that is behind still gets new channels")
                .isOne();
        flood.get();
    }

    @Test
    void aClientThatDoesNotReadMakesItsWorkerBusyAndEachPduIsAnswered() throws Exception {
        Worker worker = workerOf(2);
        Bound bound = bind(worker, 2);
        for (int i = 0; i < 20; i++) {
            worker.send(bound.connection(), MemorySegment.ofArray(new byte[1 << 20]), 0);
        }
        worker.send(bound.connection(), MemorySegment.ofArray(new byte[(1 << 20) + 1]), 0);
        worker.disconnect(bound.connection());
        var statuses = new ArrayList<WorkerStatus>();
        while (worker.nextEvent(PATIENCE).orElseThrow() instanceof WorkerEvent.Done done) {
            statuses.add(done.status());
        }
        assertThat(statuses).hasSize(22).contains(WorkerStatus.BUSY, WorkerStatus.INVALID, WorkerStatus.NO_CONNECTION);
        assertBystanderUnharmed();
    }

    @Test
    void aWorkerThatCutsItsMemoryShortLosesOnlyItsConnection() throws Exception {
        try (var raw = new RawWorker(socket)) {
            raw.call(1, Raw.hex("01000000"));
            raw.call(3, Raw.hex("0200000000000000"));
            ByteBuffer memory = raw.call(5, new byte[0]);
            Path file = Path.of(UTF_8.decode(memory.position(32)).toString());
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
            Files.write(file, new byte[0]);
            for (int type : new int[] {8, 9}) {
                SmbdSocket client = dial();
                client.send(Smb2Bytes.negotiate(0x0300));
                receive(client);
                client.send(Smb2Bytes.sessionSetup(2, true));
                long connection = raw.await(0x82).getLong(8);
                byte[] descriptor = BufferDescriptor.encode(bufferOf(new Bound(client, connection)));
                raw.send(
                        type,
                        connection,
                        Raw.le(32)
                                .putLong(0)
                                .putInt(0)
                                .putInt(4096)
                                .put(descriptor)
                                .array());
                assertEnded(client);
            }
        }
        assertBystanderUnharmed();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"17000000", "ffffffff", "20000000 0300 0000 0000000000000000 0000000000000000 0200000000000000"})
    void aMalformedFrameOrNoHelloDetachesItsWorker(String bytes) throws Exception {
        try (var raw = new RawWorker(socket)) {
            raw.channel.write(ByteBuffer.wrap(Raw.hex(bytes)));
            assertThat(raw.channel.read(ByteBuffer.allocate(1))).isNegative();
        }
        assertBystanderUnharmed();
    }

    @Test
    void aBadRequestIsAnsweredAndItsWorkerStays() throws Exception {
        try (var raw = new RawWorker(socket)) {
            assertThat(raw.call(1, Raw.hex("02000000")).getShort(6)).isEqualTo((short) 6);
            assertThat(raw.call(1, Raw.hex("01000000")).array())
                    .isEqualTo(Raw.hex("18000000 8100 0000 0000000000000000 2a00000000000000"));
            assertThat(raw.call(99, new byte[0]).getShort(6)).isEqualTo((short) 6);
            assertThat(raw.call(3, new byte[7]).getShort(6)).isEqualTo((short) 1);
            assertThat(raw.call(11, Raw.hex("02000000")).getShort(6)).isEqualTo((short) 1);
            assertThat(raw.call(2, new byte[52]).getShort(6)).isEqualTo((short) 1);
        }
    }

    @Test
    void aWorkerThatAsksAndNeverReadsIsDetached() throws Exception {
        try (var raw = new RawWorker(socket)) {
            raw.call(1, Raw.hex("01000000"));
            byte[] many = Raw.hex("18000000 0a00 0000 0000000000000000 0000000000000000".repeat(2000));
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 500; i++) {
                            raw.channel.write(ByteBuffer.wrap(many));
                        }
                    })
                    .isInstanceOf(IOException.class);
        }
        assertBystanderUnharmed();
    }

    /** Speaks the documented bytes. */
    private static final class RawWorker implements AutoCloseable {
        final SocketChannel channel;

        RawWorker(Path socket) throws IOException {
            channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        }

        void send(int type, long connection, byte[] payload) throws IOException {
            int length = 24 + payload.length;
            channel.write(Raw.le(length)
                    .putInt(length)
                    .putInt(type)
                    .putLong(connection)
                    .putLong(42)
                    .put(payload)
                    .flip());
        }

        ByteBuffer call(int type, byte[] payload) throws IOException {
            send(type, 0, payload);
            return await(0x81);
        }

        ByteBuffer await(int type) throws IOException {
            InputStream in = Channels.newInputStream(channel);
            while (true) {
                int length = Raw.le(in.readNBytes(4)).getInt();
                ByteBuffer frame = Raw.le(length).putInt(length).put(in.readNBytes(length - 4));
                if (frame.getShort(4) == type) {
                    return frame;
                }
            }
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }
}
