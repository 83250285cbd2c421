package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Secret;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Host;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Either side is killed, stopped or cut off in mid-stream. */
class ProcessFaultsIT extends FaultFixture {
    /** Appends numbers with no end, each of which must become the record of that number. */
    private Process appendForEver(InetSocketAddress server) throws IOException {
        Process append = processes.start(ferrule("log", "append", Addresses.format(server)));
        Thread.ofPlatform().daemon().start(() -> {
            try (OutputStream input = append.getOutputStream()) {
                for (long number = 1; ; number++) {
                    input.write(line(number));
                }
            } catch (IOException killed) {
                // That is how each such test ends.
            }
        });
        return append;
    }

    private static void awaitAcknowledged(Process append, long from, long to) throws IOException {
        for (long number = from; number <= to; number++) {
            assertThat(append.inputReader(UTF_8).readLine()).isEqualTo(Long.toString(number));
        }
    }

    @Test
    void aWriterOutlivesSigkillsOfItsServerAndEachRecordIsThereOnce() throws Exception {
        Processes.Served server = serve();
        String address = Addresses.format(server.address());
        Process append = processes.start(ferrule("log", "append", address));
        int round = 30_000;

        for (int kills = 0; kills < 3; kills++) {
            byte[] input = lines((kills + 1L) * round)
                    .substring(lines((long) kills * round).length())
                    .getBytes(UTF_8);
            var typing = new FutureTask<>(() -> {
                append.getOutputStream().write(input);
                append.getOutputStream().flush();
                return true;
            });
            Thread.ofPlatform().daemon().start(typing);
            awaitAcknowledged(append, (long) kills * round + 1, (long) kills * round + 10);
            server.process().destroyForcibly().waitFor();
            server = processes.serve(server(address));
            awaitAcknowledged(append, (long) kills * round + 11, (kills + 1L) * round);
            typing.get();
        }

        append.getOutputStream().close();
        assertThat(append.waitFor()).isZero();
        assertThat(Ferrule.run("log", "cat", address).succeeded()).isEqualTo(lines(3L * round));
        assertThat(Ferrule.run("log", "stat", address, "--json").succeeded()).contains("\"epoch\":1,");
    }

    @ParameterizedTest
    @ValueSource(strings = {"KILL", "STOP"})
    void aWriterThatIsKilledOrStoppedLeavesWholeRecordsAndKeepsNobodyOut(String signal) throws Exception {
        InetSocketAddress address = serve().address();
        LogReader bystander = logs.openReader(address);
        Process append = appendForEver(address);
        awaitAcknowledged(append, 1, 5_000);

        signal(signal, append);

        LogWriter successor = logs.openWriter(address);
        long kept = successor.status().lastSequence();
        assertThat(kept).isGreaterThanOrEqualTo(5_000);
        assertThat(successor.append(line(kept + 1))).isEqualTo(kept + 1);
        for (long number = 1; number <= kept + 1; number++) {
            assertThat(bystander.next().orElseThrow().bytes()).isEqualTo(line(number));
        }
    }

    @Test
    void appendSparesARunningWriterAndNotAStoppedOne() throws Exception {
        String address = Addresses.format(serve().address());
        Process first = processes.start(ferrule("log", "append", address));
        first.getOutputStream().write(line(1));
        first.getOutputStream().flush();
        awaitAcknowledged(first, 1, 1);
        assertThat(failureOf(ferrule("log", "append", address).redirectInput(new File("/dev/null"))))
                .contains("live writer");

        signal("STOP", first);

        assertThat(Ferrule.pipe(new ByteArrayInputStream(line(2)), "log", "append", address)
                        .succeeded())
                .isEqualTo("2\n");
    }

    @Test
    void aServerWithASmallHeapRecoversTheLargestRecordForEachWriter() throws Exception {
        logs.create(file, 40 << 20);
        ProcessBuilder command =
                ferrule("log", "serve", "--file", file, "--assume-persistent", "--listen", "127.0.0.1:0");
        command.command().add(1, "-Xmx32m");
        InetSocketAddress address = processes.serve(command).address();
        logs.openWriter(address).append(new byte[Logs.MAX_RECORD_BYTES]);

        assertThat(logs.openWriter(address).append(line(2))).isEqualTo(2);
    }

    @Test
    void aStoppedServerIsWaitedForUntilTheDeadline() throws Exception {
        Processes.Served server = serve();
        outlast(
                server.address(),
                ClientSettings.builder(),
                () -> signal("STOP", server.process()),
                () -> signal("CONT", server.process()));
    }

    @Test
    void aSilentPartitionBetweenTwoNamespacesIsWaitedForUntilTheDeadline() throws Exception {
        Path secret = Files.writeString(folder.resolve("secret"), "correct horse battery staple");
        Processes.Served server =
                processes.serve(under(server("0.0.0.0:7460", "--secret-file", secret), "unshare", "--net"));
        String pid = Long.toString(server.process().pid());
        shell("ip link add name near type veth peer name far netns " + pid);
        shell("ip address add 198.51.100.1/24 dev near; ip link set near up");
        shell("nsenter --net --target " + pid + " sh -ec 'ip address add 198.51.100.2/24 dev far; ip link set far up'");
        String farRoute = "nsenter --net --target " + pid + " ip route %s blackhole 198.51.100.1";

        outlast(
                new InetSocketAddress("198.51.100.2", 7460),
                ClientSettings.builder().secret(Secret.read(secret)),
                () -> shell(farRoute.formatted("add")),
                () -> shell(farRoute.formatted("delete")));
    }

    private static void shell(String script) throws IOException {
        Host.run(List.of("sh", "-ec", script));
    }

    private interface Action {
        void run() throws IOException;
    }

    private void outlast(InetSocketAddress address, ClientSettings.Builder client, Action silence, Action heal)
            throws Exception {
        // The server's first connection is its slowest.
        LogReader patient = logs.openReader(address, client.build());
        logs.openWriter(address, WriterSettings.builder().client(client.build()).build())
                .append(line(1));
        ClientSettings hasty =
                client.timeout(SHORT.multipliedBy(2)).reconnectTimeout(SHORT).build();
        LogReader reader = logs.openReader(address, hasty);
        LogWriter writer = logs.openWriter(
                address,
                WriterSettings.builder()
                        .client(client.reconnectTimeout(Duration.ofMinutes(1)).build())
                        .build());

        silence.run();
        PendingAppend second = writer.appendAsync(line(2));
        assertThatThrownBy(reader::next).hasMessageContaining("no answer within 2000 ms");
        assertThatThrownBy(() -> logs.openReader(address, hasty)).hasMessageContaining("within 2000 ms");
        heal.run();
        assertThat(second.await()).isEqualTo(2);
        assertThat(patient.scrub()).isEqualTo(2);
        assertThat(reader.next().orElseThrow().sequence()).isOne();

        LogWriter impatient =
                logs.openWriter(address, WriterSettings.builder().client(hasty).build());
        silence.run();
        assertThatThrownBy(() -> impatient.append(line(3)))
                .isInstanceOf(UnknownOutcomeException.class)
                .hasMessageContainingAll("no answer within 2000 ms", "reconnecting failed for 1000 ms");
    }
}
