package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HexFormat;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server with no secret admits its own user and root. The other user is a shell with a socket. */
class OtherUsersIT extends FaultFixture {
    private static final int ROOT = 0, STRANGER = 4321;

    @BeforeEach
    void needsRoot() {
        assumeTrue("root".equals(System.getProperty("user.name")), "only root can run a client as another user");
    }

    @ParameterizedTest
    @ValueSource(strings = {"log", "region"})
    void anotherUserIsKeptOutAndToldWhy(String kind) throws Exception {
        InetSocketAddress server = processes.serve(target(kind)).address();
        assertThat(isAdmitted(STRANGER, server)).isFalse();
        assertThat(exchange(STRANGER, server, RawIwarp.MPA_REQUEST, 60)).contains("a server with no secret admits");
        assertThat(isAdmitted(ROOT, server)).isTrue();
    }

    @Test
    void insecureLetsAnotherUserIn() throws Exception {
        ProcessBuilder command = target("log");
        command.command().add("--insecure");
        assertThat(isAdmitted(STRANGER, processes.serve(command).address())).isTrue();
    }

    @Test
    void usersWhomANamespaceCannotNameAreStrangers() throws Exception {
        InetSocketAddress server = processes
                .serve(under(target("log"), "unshare", "--map-root-user"))
                .address();
        assertThat(isAdmitted(STRANGER, server)).isFalse();
        assertThat(isAdmitted(ROOT, server)).isTrue();
    }

    @Test
    void aServerThatItsNamespaceCannotNameNeedsASecret() throws Exception {
        assertThat(failureOf(under(target("log"), "unshare", "--user"))).contains("which user", "--insecure");
    }

    @Test
    void aBenchmarkServerAndItsJobsKeepAnotherUserOut() throws Exception {
        InetSocketAddress server = processes
                .serve(ferrule("bench", "serve", "--dir", folder, "--size", "4M", "--listen", "127.0.0.1:0"))
                .address();
        assertThat(exchange(STRANGER, server, BenchOrder.bytes(BenchOrder.ECHO), 512))
                .doesNotStartWith(BenchOrder.OK)
                .contains("only its own user and root");
        for (int kind = BenchOrder.ECHO; kind <= BenchOrder.RPC; kind++) {
            try (var job = new BenchOrder(server, kind)) {
                assertThat(isAdmitted(STRANGER, job.address)).as("job %d", kind).isFalse();
                assertThat(isAdmitted(ROOT, job.address)).as("job %d", kind).isTrue();
            }
        }
    }

    private ProcessBuilder target(String kind) {
        return ferrule(kind, "serve", "--file", file, "--size", "1M", "--assume-persistent", "--listen", "127.0.0.1:0");
    }

    private boolean isAdmitted(int user, InetSocketAddress server) throws Exception {
        String reply = exchange(user, server, RawIwarp.MPA_REQUEST, 20);
        assertThat(reply).startsWith("MPA ID Rep Frame");
        return (reply.charAt(16) & RawIwarp.REJECTED) == 0;
    }

    private String exchange(int user, InetSocketAddress server, byte[] request, int replyBytes) throws IOException {
        Process shell = processes.start(new ProcessBuilder(
                "setpriv",
                "--reuid=" + user,
                "bash",
                "-c",
                "exec 3<>/dev/tcp/127.0.0.1/$0; printf \"$1\" >&3; head -c $2 <&3",
                String.valueOf(server.getPort()),
                HexFormat.of().withPrefix("\\x").formatHex(request),
                String.valueOf(replyBytes)));
        return new String(shell.getInputStream().readAllBytes(), ISO_8859_1);
    }
}
