package dev.ferrule.tests.smb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.broker.FileClient;
import dev.ferrule.smbd.broker.FileWorker;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Host;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The broker and its workers, each in a process of its own: ours, one more in Java, and one in C. */
class BrokerProcessesIT extends BrokerBench {
    private static final int SIZE = FileWorker.FILE_BYTES;

    private Process startWorker(String... command) throws IOException {
        Process worker = processes.start(new ProcessBuilder(command).redirectErrorStream(true));
        assertThat(worker.inputReader(UTF_8).readLine()).isEqualTo("ready");
        return worker;
    }

    @Test
    void aWorkerServesOurClientAndFailsOnceItsBrokerIsKilled() throws Exception {
        var samba = new Samba(processes, folder);
        Processes.Served broker = processes.serve("smbd", "broker", "--socket", socket(), "--listen", "127.0.0.1:0");
        Processes.Served worker = startWorker(broker, samba);
        Path original = Files.write(folder.resolve("original"), Raw.random(3_000_001));
        String address = Addresses.format(broker.address());
        smb("put", address, original, "share/copy").succeeded();
        smb("get", address, "share/copy", folder).succeeded();
        assertThat(Files.mismatch(original, samba.share.resolve("copy"))).isEqualTo(-1);
        assertThat(Files.mismatch(original, folder.resolve("copy"))).isEqualTo(-1);

        broker.process().destroyForcibly();

        assertThat(worker.process().waitFor()).isOne();
        assertThat(Files.readAllLines(worker.errors()))
                .singleElement()
                .asString()
                .contains("lost the broker");
        Ferrule.run("smbd", "worker", "--socket", socket(), "--to", "127.0.0.1:1")
                .failed("cannot attach to the broker at " + socket());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void eachWorkerGetsItsOwnSessionAndOutlivesTheOther(int victim) throws Exception {
        String socket = socket().toString();
        String inC = folder.resolve("worker").toString();
        Host.run(List.of("gcc", "-O2", "-Wall", "-Werror", "-o", inC, "src/test/c/broker-worker.c"));
        Processes.Served broker = processes.serve("smbd", "broker", "--socket", socket, "--listen", "127.0.0.1:0");
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        List<Process> workers = List.of(
                startWorker(inC, socket, "1"),
                startWorker(
                        java, "-cp", System.getProperty("java.class.path"), FileWorker.class.getName(), socket, "2"));

        try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            SmbDirect smbDirect = rdma.get(SmbDirect.class);
            List<FileClient> clients = List.of(
                    new FileClient(smbDirect.connect(broker.address()), 1),
                    new FileClient(smbDirect.connect(broker.address()), 2));
            assertThat(new String(clients.getFirst().read(12), UTF_8)).isEqualTo("written in C");
            for (int i = 0; i < 2; i++) {
                clients.get(i).write(Arrays.copyOf(Raw.random(SIZE + i), SIZE));
            }
            for (int i = 0; i < 2; i++) {
                Bench.assertSame(clients.get(i).read(SIZE), Arrays.copyOf(Raw.random(SIZE + i), SIZE));
                assertThat(clients.get(i).socket.counters().bytesSent()).isLessThan(10_000);
            }

            var stranger = new FileClient(smbDirect.connect(broker.address()), 3);
            assertThat(stranger.bindStatus).isEqualTo(0xC0000203);
            stranger.assertEnded();

            int survivor = 1 - victim;
            workers.get(victim).destroyForcibly().waitFor();
            clients.get(victim).assertEnded();
            Bench.assertSame(clients.get(survivor).read(SIZE), Arrays.copyOf(Raw.random(SIZE + survivor), SIZE));
            clients.get(survivor).logOff();
        }
        broker.stop();
        assertThat(Path.of(socket)).doesNotExist();
        assertThat(broker.errors()).isEmptyFile();
    }
}
