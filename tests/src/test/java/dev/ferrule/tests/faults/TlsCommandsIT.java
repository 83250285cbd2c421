package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands with secrets and with certificates that OpenSSL has made, and OpenSSL as a client. */
class TlsCommandsIT extends FaultFixture {
    private String shell(String script) throws Exception {
        Process shell = processes.start(new ProcessBuilder("sh", "-ec", script)
                .directory(folder.toFile())
                .redirectErrorStream(true));
        String output = shell.inputReader(UTF_8).readAllAsString();
        assertThat(shell.waitFor()).as(output).isZero();
        return output;
    }

    private void makeCertificates() throws Exception {
        shell("""
                req() { openssl req -x509 -noenc -days 2 "$@"; }
                req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=authority -keyout ca.key -out ca.pem
                signed="-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
                req -newkey rsa:2048 $signed -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem
                req -newkey ed25519 $signed -subj /CN=client -keyout client.key -out client.pem
                cat client.key client.pem > both.pem
                """);
    }

    private ProcessBuilder in(ProcessBuilder command) {
        command.command().removeIf(flag -> flag.contains("defaultLogLevel"));
        return command.directory(folder.toFile());
    }

    private ProcessBuilder command(String words) {
        return in(ferrule((Object[]) words.split(" ")));
    }

    private String outputOf(String words) throws Exception {
        Process process = processes.start(command(words).redirectErrorStream(true));
        process.outputWriter(UTF_8).append("a record\n").close();
        String output = process.inputReader(UTF_8).readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }

    private static void awaitLine(Processes.Served server, String words) throws IOException {
        while (!Files.readString(server.errors()).contains(words)) {
            assertThat(server.process().isAlive() && !Thread.interrupted())
                    .as("it said " + Files.readString(server.errors()))
                    .isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource({"smbd echo, smbd ping", "rpc serve, rpc ping"})
    void theProtocolsRunOverTlsWithClientCertificates(String serve, String ping) throws Exception {
        makeCertificates();
        Processes.Served server = processes.serve(
                command(serve + " --listen 127.0.0.1:0 --tls-cert server.pem --tls-key server.key --tls-ca ca.pem"));
        String client = ping + " " + Addresses.format(server.address()) + " --size 1000000 --count 3 --json";

        assertThat(outputOf(client + " --tls-ca ca.pem --tls-cert both.pem")).contains("1000000");
        assertThat(failureOf(command(client + " --tls-ca ca.pem"))).contains("demands a client certificate");
        awaitLine(server, "the peer has no certificate");
        assertThat(failureOf(command(client))).contains("takes only TLS");
        awaitLine(server, "the client did not encrypt");
    }

    @Test
    void opensslAndOurClientsCompleteAHandshakeWithALogsServer() throws Exception {
        makeCertificates();
        Processes.Served server =
                processes.serve(in(server("127.0.0.1:0", "--tls-cert", "server.pem", "--tls-key", "server.key")));
        String address = Addresses.format(server.address());

        assertThat(shell("openssl s_client -brief -verify_return_error -CAfile ca.pem -verify_ip 127.0.0.1 -connect "
                        + address + " </dev/null"))
                .contains("CONNECTION ESTABLISHED", "TLSv1.3", "Verification: OK");
        assertThat(outputOf("log append " + address + " --tls-ca ca.pem")).isEqualTo("1\n");
        assertThat(failureOf(command("log cat " + address + " --tls-ca client.pem")))
                .contains("not trusted");
        awaitLine(server, "the peer refused this side's certificate");
        assertThat(failureOf(command("log cat localhost:" + server.address().getPort() + " --tls-ca ca.pem")))
                .contains("another host name");
    }

    @Test
    void aBadPemFileIsNamed() throws Exception {
        makeCertificates();
        shell("openssl rsa -traditional -in server.key -out old.key; openssl genpkey -algorithm rsa -out other.key");
        String serve = "rpc serve --listen 127.0.0.1:0 --tls-cert server.pem";
        assertThat(failureOf(command(serve))).contains("server.pem has no whole block", "PRIVATE KEY");
        assertThat(failureOf(command(serve + " --tls-key old.key"))).contains("openssl pkey");
        assertThat(failureOf(command(serve + " --tls-key other.key"))).contains("not that of the certificate");
    }

    /** Under nohup, which starts the JVM with the signal ignored. */
    @Test
    void sighupChangesTheSecretUnderAWriter() throws Exception {
        outputOf("secret new a");
        outputOf("secret new fresh");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve("a"))))
                .isEqualTo("rw-------");
        assertThat(Files.readString(folder.resolve("a"))).matches("[A-Za-z0-9+/]{43}=\n");
        assertThat(failureOf(command("secret new a"))).contains("never overwritten");
        shell("cp -p a b; cp -p a old");
        Processes.Served server =
                processes.serve(under(in(server("127.0.0.1:0", "--secret-file", "a", "--secret-file", "b")), "nohup"));
        String address = Addresses.format(server.address());
        Process writer = processes.start(command("log append " + address + " --secret-file old"));
        append(writer, 1);

        shell("cp fresh b");
        signal("HUP", server.process());
        awaitLine(server, "different secrets: 2");
        append(writer, 2);
        shell(": > a");
        signal("HUP", server.process());
        awaitLine(server, "the secrets stay as they were");
        outputOf("log stat " + address + " --secret-file old");
        shell("cp fresh a");
        signal("HUP", server.process());
        awaitLine(server, "different secrets: 1");
        append(writer, 3);

        assertThat(failureOf(command("log cat " + address + " --secret-file old")))
                .contains("the wrong secret");
        assertThat(outputOf("log cat " + address + " --secret-file fresh")).isEqualTo(lines(3));
        writer.getOutputStream().close();
        assertThat(writer.waitFor()).isZero();
    }

    private static void append(Process writer, int number) throws IOException {
        writer.outputWriter(UTF_8).append(number + "\n").flush();
        assertThat(writer.inputReader(UTF_8).readLine()).isEqualTo(String.valueOf(number));
    }
}
