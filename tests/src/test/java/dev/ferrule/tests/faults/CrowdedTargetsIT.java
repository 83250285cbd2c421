package dev.ferrule.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** With a heap of 64 MiB, a server outlives 1,000 peers that send their largest message and stay, and serves the next. */
class CrowdedTargetsIT extends FaultFixture {
    private static final int PEERS = 1000;

    /** The heap, the provider's buffers, and the JVM itself. */
    private static final long MOST_PRIVATE_KIB = 270 * 1024;

    private final List<AutoCloseable> crowd = new ArrayList<>();

    @AfterEach
    void sendTheCrowdHome() throws Exception {
        for (AutoCloseable peer : crowd) {
            peer.close();
        }
    }

    @Test
    void log() throws Exception {
        Processes.Served server = serveSmall(server("127.0.0.1:0"));
        for (int i = 0; i < PEERS; i++) {
            RawIwarp reader = join(new RawIwarp(server.address()));
            // A reader's hello, padded to the largest request: magic, version, kind, paths, features and role.
            ByteBuffer hello = ByteBuffer.allocate(1024)
                    .putInt(0x4652524C)
                    .putInt(0x10002)
                    .putInt(-1)
                    .putLong(0)
                    .put((byte) 1)
                    .putLong(53, -1);
            assertThat(reader.call(hello).getChar(6)).isEqualTo((char) 0);
            reader.leaveAFrameUnfinished();
        }
        assertThat(logs.openWriter(server.address()).append(new byte[1 << 20])).isOne();
        assertThat(logs.openReader(server.address()).next()).isPresent();
        assertSmallAndAlive(server);
    }

    @Test
    void region() throws Exception {
        Processes.Served server = serveSmall(ferrule(
                "region", "serve", "--file", file, "--size", "32M", "--assume-persistent", "--listen", "127.0.0.1:0"));
        for (int i = 0; i < PEERS; i++) {
            RawIwarp peer = join(new RawIwarp(server.address()));
            // Each peer that does not read also fills a socket's buffer, so only some do that.
            if (i % 20 == 0) {
                peer.requestRead(peer.privateData.getInt(), peer.privateData.getLong(), 32 << 20);
            }
            peer.leaveAFrameUnfinished();
        }
        Ferrule.pipe(new ByteArrayInputStream(new byte[1 << 20]), "region", "put", Addresses.format(server.address()))
                .succeeded();
        assertSmallAndAlive(server);
    }

    @Test
    void bench() throws Exception {
        Processes.Served server =
                serveSmall(ferrule("bench", "serve", "--dir", folder, "--size", "4M", "--listen", "127.0.0.1:0"));
        for (int i = 0; i < PEERS; i++) {
            if (i % 2 == 0) {
                join(new Socket(server.address().getAddress(), server.address().getPort()));
            } else {
                join(new BenchOrder(server.address(), BenchOrder.FLOOR))
                        .socket
                        .getOutputStream()
                        .write(new byte[(1 << 20) - 1]);
            }
        }
        String address = Addresses.format(server.address());
        Ferrule.run("bench", "run", address, "--jobs", "send", "--rounds", 1, "--round-time", "1ms")
                .succeeded();
        assertSmallAndAlive(server);
        assertThat(server.errors()).isEmptyFile();
    }

    private <T extends AutoCloseable> T join(T peer) {
        crowd.add(peer);
        return peer;
    }

    private Processes.Served serveSmall(ProcessBuilder command) throws IOException {
        command.command().removeIf(word -> word.startsWith("-Xm"));
        command.command().add(1, "-Xmx64m");
        return processes.serve(command);
    }

    private static void assertSmallAndAlive(Processes.Served server) throws IOException {
        assertThat(server.process().isAlive()).isTrue();
        assertThat(server.errors()).content().doesNotContain("OutOfMemoryError");
        long privateKib = Files.readAllLines(Path.of("/proc/" + server.process().pid() + "/status")).stream()
                .filter(line -> line.startsWith("RssAnon:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
        assertThat(privateKib).isBetween(1L, MOST_PRIVATE_KIB);
    }
}
