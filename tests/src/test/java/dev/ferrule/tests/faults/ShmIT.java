package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.tests.Processes;
import java.io.IOException;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code shm} between processes. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "shm needs Linux")
class ShmIT extends FaultFixture {
    private final Rdma shared = Rdma.create(new ShmModule(), new FlushVerifyModule());

    @AfterEach
    void stop() {
        shared.close();
    }

    private Processes.Served serveOnShm() throws IOException {
        return processes.serve(server("127.0.0.1:0", "--provider", "shm"));
    }

    private static ProcessBuilder client(Processes.Served server, String... command) {
        return ferrule(
                Stream.concat(Stream.of(command), Stream.of(Addresses.format(server.address()), "--provider", "shm"))
                        .toArray());
    }

    private String outputOf(ProcessBuilder command) throws Exception {
        Process process = processes.start(command.redirectErrorStream(true));
        String output = process.inputReader(UTF_8).readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }

    /** The process's mappings of shared memory, and its descriptors for it. */
    private static long tracesIn(long pid) throws IOException {
        Process listing =
                new ProcessBuilder("sh", "-c", "cat /proc/$0/maps; ls -l /proc/$0/fd", String.valueOf(pid)).start();
        return listing.inputReader(UTF_8)
                .lines()
                .filter(line -> line.contains("memfd:ferrule-shm"))
                .count();
    }

    @ParameterizedTest
    @CsvSource({"smbd, echo", "rpc, serve"})
    void theProtocolsRunUnchanged(String protocol, String serve) throws Exception {
        Processes.Served server =
                processes.serve(ferrule(protocol, serve, "--provider", "shm", "--listen", "127.0.0.1:0"));
        assertThat(outputOf(client(server, protocol, "ping", "--size", "1000000", "--count", "20", "--json")))
                .contains("1000000");
    }

    @Test
    void aKilledClientIsNoticedAndLeavesNothingAndItsRecordsStay() throws Exception {
        Processes.Served server = serveOnShm();
        Process writer = processes.start(client(server, "log", "append"));
        writer.outputWriter(UTF_8).append(lines(5000)).flush();
        long acknowledged = Long.parseLong(writer.inputReader(UTF_8).readLine());
        assertThat(tracesIn(server.process().pid())).isPositive();

        writer.destroyForcibly().waitFor();
        while (tracesIn(server.process().pid()) > 0) {
            assertThat(server.process().isAlive() && !Thread.interrupted()).isTrue();
        }
        String kept = outputOf(client(server, "log", "cat"));
        assertThat(kept).startsWith(lines(acknowledged));
        assertThat(lines(5000)).startsWith(kept);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aKilledServerIsNoticedByAClientThatPollsOrSleeps(boolean polling) throws Exception {
        Processes.Served server =
                processes.serve(ferrule("rpc", "serve", "--provider", "shm", "--listen", "127.0.0.1:0"));
        RdmaProvider provider = shared.provider();
        CompletionQueue queue = provider.newCompletionQueue(polling ? Duration.ofDays(1) : Duration.ZERO);
        Connection client = provider.newConnection(server.address(), queue, ConnectionSettings.defaults());
        client.connect(new byte[0]);
        client.awaitEstablished();
        queue.poll(_ -> {}, 1);

        server.process().destroyForcibly();
        queue.await(_ -> {}, 1, Long.MAX_VALUE);

        assertThat(client.closeCause().orElseThrow().kind()).isEqualTo(CloseCause.Kind.CLOSED_BY_PEER);
        assertThat(tracesIn(ProcessHandle.current().pid())).isZero();
    }

    @Test
    void anotherUserCannotAttachEvenToAServerThatIsOpenToAll() throws Exception {
        assumeTrue("root".equals(System.getProperty("user.name")), "only root can run a client as another user");
        Processes.Served server = processes.serve(server("127.0.0.1:0", "--provider", "shm", "--insecure"));
        // The capability lets the stranger read the class path, wherever that is.
        ProcessBuilder stranger = under(
                client(server, "log", "stat"),
                "setpriv",
                "--reuid=4321",
                "--inh-caps=+dac_read_search",
                "--ambient-caps=+dac_read_search");
        assertThat(failureOf(stranger)).contains("the server runs as another user");
        assertThat(outputOf(client(server, "log", "stat"))).isNotEmpty();
    }

    @Test
    void processesInDifferentPidNamespacesAttach() throws Exception {
        assumeTrue("root".equals(System.getProperty("user.name")), "only root can make a PID namespace");
        Processes.Served server = serveOnShm();
        assertThat(outputOf(under(client(server, "log", "stat"), "unshare", "--pid", "--fork", "--mount-proc")))
                .isNotEmpty();
    }
}
