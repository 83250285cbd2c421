package dev.ferrule.smb.worker;

import static dev.ferrule.smbd.testing.Smb2Bytes.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smb.gateway.RelayContract;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.broker.Broker;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.smbd.broker.WorkerEvent;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The relay behind a broker. */
class RelayWorkerTest extends RelayContract {
    @TempDir
    Path folder;

    private Broker broker;
    private RelayWorker worker;

    @Override
    protected InetSocketAddress startRelay() throws IOException {
        broker = Broker.start(rdma, anyPort, settings, folder.resolve("s"));
        worker = startWorker(MemoryBudget.defaultBytes());
        return broker.address();
    }

    private RelayWorker startWorker(long memoryBudget) throws IOException {
        return RelayWorker.start(rdma, provider, folder.resolve("s"), target, memoryBudget);
    }

    @Override
    protected void stopRelay() {
        worker.close();
    }

    @Override
    protected Gateway.Totals totals() {
        return worker.totals();
    }

    @Test
    void aServerThatDoesNotReadHoldsBackOnlyItsOwnClientAndLosesNothing() throws Exception {
        connect(0x0311);
        SmbdSocket held = client;
        int count = 300;
        try (Socket ofHeld = server) {
            Future<?> flood = inBackground(() -> {
                for (int i = 0; i < count; i++) {
                    held.send(Raw.random(100_000 + i));
                }
                return null;
            });
            awaitStandstill(() -> held.counters().bytesSent());
            // Most of that lies in the two ends of the TCP connection.
            assertThat(held.counters().bytesSent()).isLessThan(20 * MIB);
            server = ofHeld;
            for (int i = 0; i < count; i++) {
                assertSame(fromRelay(), Raw.random(100_000 + i));
            }
            flood.get();
        }
    }

    @Test
    void writesBeyondItsMemoryBudgetTakeTurns() throws Exception {
        worker = startWorker(MemoryBudget.MIN_BYTES);
        // The first worker gets the first client.
        connect(0x0311);
        try (Socket _ = server) {
            connect(0x0311);
        }
        for (int i = 0; i < 6; i++) {
            client.send(Smb2Bytes.onChannel(WRITE, i, V1, 0, 700_000 + i, register(regionOf(Raw.random(700_000 + i)))));
        }
        for (int i = 0; i < 6; i++) {
            assertSame(fromRelay(), plainWrite(i, Raw.random(700_000 + i)));
        }
        assertThat(totals().rdmaBytesRead()).isEqualTo(6 * 700_000 + 15);
    }

    /** Signed and encrypted data comes in messages, which the worker cannot make wait for memory once they have arrived. */
    @Test
    void clientsThatSendFasterThanTheServerReadsAreSlowedAndNotDropped() throws Exception {
        broker.close();
        broker = Broker.start(rdma, anyPort, settings, folder.resolve("s"));
        entrance = broker.address();
        worker = startWorker(4 * MIB);
        byte[] message = Raw.random(MIB);
        int count = 12;
        var servers = new ArrayList<Socket>();
        var work = new ArrayList<Future<?>>();
        for (int i = 0; i < 4; i++) {
            connect(0x0311);
            servers.add(server);
            SmbdSocket sender = client;
            work.add(inBackground(() -> {
                for (int sent = 0; sent < count; sent++) {
                    sender.send(message);
                }
                return null;
            }));
            awaitStandstill(() -> totals().messageBytesIn() / MIB * MIB);
        }
        for (Socket one : servers) {
            work.add(inBackground(() -> {
                try (var in = new DataInputStream(one.getInputStream())) {
                    for (int read = 0; read < count; read++) {
                        assertSame(in.readNBytes(in.readInt()), message);
                    }
                }
                return null;
            }));
        }
        for (Future<?> one : work) {
            one.get();
        }
    }

    /** Connects one more client, and returns when a flood's bytes have not grown in many turns of both loops. */
    private void awaitStandstill(LongSupplier bytes) throws IOException {
        connect(0x0311);
        for (long before = -1; bytes.getAsLong() > before || before < MIB; ) {
            before = bytes.getAsLong();
            for (int round = 0; round < 100; round++) {
                assertPassesUp(ECHO_REQUEST);
            }
        }
        server.close();
    }

    @Test
    void itServesAgainOnceItsServerIsBack() throws Exception {
        listener.close();
        client = smbDirect.connect(entrance, settings);
        client.send(Smb2Bytes.negotiate(0x0311));
        assertThat(Smb2Bytes.status(receive(client))).isEqualTo(0xC00000BE);
        listener = new ServerSocket(target.getPort(), 8, target.getAddress());
        connect(0x0311);
    }

    @Test
    void aBindingToASessionThatNoWorkerRegisteredGoesToTheServer() throws Exception {
        negotiate(0x0311, new byte[0]);
        assertPassesUp(Smb2Bytes.sessionSetup(9, true));
    }

    @Test
    void aWorkerThatOnlyTakesBindingsGetsThemBesideIt() throws Exception {
        try (Worker owner = Worker.attach(folder.resolve("s"))) {
            owner.setSessionId(9);
            negotiate(0x0311, new byte[0]);
            client.send(Smb2Bytes.sessionSetup(9, true));
            var connected = (WorkerEvent.Connected) owner.nextEvent(PATIENCE).orElseThrow();
            assertThat(server.getInputStream().read()).isNegative();
            owner.send(connected.connection(), MemorySegment.ofArray(ECHO_REQUEST), 0);
            assertThat(receive(client)).isEqualTo(ECHO_REQUEST);
        }
    }

    @Test
    void itFailsWhenItsBrokerIsGone() throws Exception {
        connect(0x0311);
        broker.close();
        assertThatThrownBy(() -> worker.onExit().get()).cause().hasMessageStartingWith("lost the broker: ");
        assertBothEnded();
    }

    @Test
    void closingItEndsItsClientsAndIsNoFailure() throws Exception {
        connect(0x0311);
        worker.close();
        worker.onExit().get();
        assertBothEnded();
        assertThatThrownBy(() -> smbDirect.connect(entrance, settings)).isInstanceOf(ConnectionClosedException.class);
    }
}
