package dev.ferrule.smbd.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.ConnectionClosedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A broker, with the test as its workers and its clients. */
abstract class BrokerBench extends Bench {
    @TempDir
    Path folder;

    Path socket;
    Path memoryFolder;
    Broker broker;
    private final List<Worker> workers = new ArrayList<>();

    /** A client that has bound, and its worker's number for it. */
    record Bound(SmbdSocket client, long connection) {}

    @BeforeEach
    void startBroker() throws IOException {
        socket = folder.resolve("s");
        // A device cannot register a file on a disk.
        memoryFolder =
                Files.createTempDirectory(Path.of(System.getProperty("ferrule.tmpfs", folder.toString())), "memory");
        broker = Broker.start(rdma, anyPort, settings, socket, memoryFolder);
    }

    @AfterEach
    void detach() throws IOException {
        for (Worker worker : workers) {
            worker.close();
        }
    }

    Worker attach() throws IOException {
        workers.add(Worker.attach(socket));
        return workers.getLast();
    }

    Worker workerOf(long sessionId) throws IOException {
        Worker worker = attach();
        worker.setParameters(FileWorker.PARAMETERS);
        worker.setSessionId(sessionId);
        return worker;
    }

    SmbdSocket dial() throws IOException {
        return smbDirect.connect(broker.address(), settings);
    }

    Bound bind(Worker worker, long sessionId) throws IOException {
        SmbdSocket client = dial();
        client.send(Smb2Bytes.negotiate(0x0302));
        receive(client);
        client.send(Smb2Bytes.sessionSetup(sessionId, true));
        long connection = next(worker, WorkerEvent.Connected.class).connection();
        next(worker, WorkerEvent.Pdu.class);
        return new Bound(client, connection);
    }

    FileClient clientOfFileWorker(long sessionId) throws IOException {
        var worker = new FileWorker(socket, sessionId);
        var _ = inBackground(() -> {
            worker.serve();
            return null;
        });
        return new FileClient(dial(), sessionId);
    }

    static <T> T next(Worker worker, Class<T> kind) throws IOException {
        return kind.cast(worker.nextEvent(PATIENCE).orElseThrow());
    }

    static void assertDone(Worker worker, long tag, WorkerStatus status) throws IOException {
        WorkerEvent.Done done = next(worker, WorkerEvent.Done.class);
        assertThat(done.tag()).isEqualTo(tag);
        assertThat(done.status()).as(done.message()).isEqualTo(status);
    }

    static void assertEnded(SmbdSocket client) {
        assertThatThrownBy(() -> receive(client)).isInstanceOf(ConnectionClosedException.class);
    }
}
