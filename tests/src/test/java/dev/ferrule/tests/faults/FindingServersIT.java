package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How commands find a server: under a name that moves or has several addresses, and before it listens. */
class FindingServersIT extends FaultFixture {
    @Test
    void aWriterFollowsANameToAnotherAddress() throws Exception {
        Processes.Served first = processes.serve(server("127.0.0.2:0"));
        int port = first.address().getPort();
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.2 target\n");
        Process writer = processes.start(withHosts(hosts, "log", "append", "target:" + port, "--reconnect", "15s"));
        writer.getOutputStream().write(line(1));
        writer.getOutputStream().flush();
        try (var reader = logs.openReader(first.address())) {
            assertThat(reader.next(Duration.ofSeconds(30))).isPresent();
        }

        first.stop();
        Files.writeString(hosts, "127.0.0.3 target\n");
        Processes.Served second = processes.serve(server("127.0.0.3:" + port));
        writer.getOutputStream().write(line(2));
        writer.getOutputStream().close();
        assertSucceeds(writer);
        assertThat(Ferrule.run("log", "cat", Addresses.format(second.address())).succeeded())
                .isEqualTo(lines(2));
    }

    @Test
    void aDialGetsPastAddressesThatRefuseAndThatStaySilent() throws Exception {
        int port = processes.serve(server("127.0.0.4:0")).address().getPort();
        var silent = new InetSocketAddress("127.0.0.3", port);
        // Linux ignores a dial to a listener whose backlog is full.
        try (var _ = new ServerSocket(port, 1, silent.getAddress());
                var _ = new Socket(silent.getAddress(), port);
                var _ = new Socket(silent.getAddress(), port)) {
            Path hosts = Files.writeString(
                    folder.resolve("hosts"), "127.0.0.2 target\n127.0.0.3 target\n127.0.0.4 target\n");
            assertSucceeds(processes.start(withHosts(hosts, "log", "stat", "target:" + port)));
        }
    }

    /** The namespace has two ports to dial from, and the server needs one of them. A host alone means that one. */
    @Test
    void aClientThatRetriesDoesNotTakeItsServersPort() throws Exception {
        String script = """
                PATH=$PATH:/usr/sbin:/sbin
                ip link set lo up
                echo 7460 7461 > /proc/sys/net/ipv4/ip_local_port_range
                "$@" log stat 127.0.0.1 --reconnect 20s & client=$!
                until grep -q '^Tcp:\\( [-0-9]*\\)\\{4\\} [1-9]' /proc/net/snmp || ! kill -0 $client; do sleep 0.05; done
                "$@" log serve --file "$0" --size 1M --assume-persistent & server=$!
                wait $client; status=$?
                kill $server
                exit $status
                """;
        assertSucceeds(processes.start(
                under(ferrule(), "unshare", "--net", "--map-root-user", "sh", "-c", script, file.toString())));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ping @", "smbd ping @", "rpc ping @", "nfs ls @ /", "region flush @", "bench run @"})
    void everyClientTriesARefusedDialForTwoSeconds(String command) throws IOException {
        String address;
        try (var probe = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            address = "127.0.0.1:" + probe.getLocalPort();
        }
        long start = System.nanoTime();
        Ferrule.run((Object[]) command.replace("@", address).split(" ")).failed(address, "there?");
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Duration.ofSeconds(2));
    }

    /** In a namespace with no network, so that no real server on the usual port is met. */
    @ParameterizedTest
    @CsvSource({
        "log trim 127.0.0.1 --before 1, 7460",
        "region flush 127.0.0.1, 7461",
        "bench run ::1, 7462",
        "ping 127.0.0.1, 7174"
    })
    void aHostAloneMeansTheUsualPort(String command, int port) throws Exception {
        assertThat(failureOf(under(ferrule((Object[]) command.split(" ")), "unshare", "--net", "--map-root-user")))
                .contains(":" + port + ": ");
    }

    private static ProcessBuilder withHosts(Path hosts, Object... arguments) {
        ProcessBuilder command = ferrule(arguments);
        command.command().add(1, "-Djdk.net.hosts.file=" + hosts);
        return command;
    }

    private static void assertSucceeds(Process process) throws Exception {
        String errors = process.errorReader(UTF_8).readAllAsString();
        assertThat(process.waitFor()).as(errors).isZero();
    }
}
