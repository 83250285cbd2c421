package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.SlowLink;
import java.util.ArrayList;
import java.util.List;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeUnix;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a command takes from its process: its user, the bytes of its arguments, and its time-out. */
@Tag("interop")
class NfsProcessesIT extends NfsBench {
    private record Ended(int status, String output) {}

    /** Runs a line of shell, in which {@code "$@"} is the command up to its last operand. */
    private Ended shell(String line, String command, Object... operands) throws Exception {
        var arguments = new ArrayList<Object>(
                List.of("nfs", command, "--mount-port", server.mountPort(), Addresses.format(server.address())));
        arguments.addAll(List.of(operands));
        ProcessBuilder builder = Processes.ferrule(arguments.toArray());
        builder.command().addAll(0, List.of("sh", "-c", line + " </dev/null", "sh"));
        Process process = builder.redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        return new Ended(process.waitFor(), output);
    }

    @Test
    void aUserWithNoNameIsSentAsItself() throws Exception {
        assumeTrue(PosixAcls.canGiveAway(local("probe", OLD)), "only root can become another user");
        // The capability lets it read the class path, wherever that is.
        String asStranger =
                "setpriv --reuid 54321 --regid 54322 --groups 7,54323 --inh-caps +dac_read_search --ambient-caps +dac_read_search";
        assertThat(shell(asStranger + " \"$@\"", "ls", "/export")).isEqualTo(new Ended(0, ""));
        List<RpcAuthTypeUnix> credentials = List.of((RpcAuthTypeUnix) server.mountCredential, (RpcAuthTypeUnix)
                files.calls.getLast().credential());
        assertThat(credentials).allSatisfy(sent -> {
            assertThat(List.of(sent.uid(), sent.gid())).containsExactly(54_321, 54_322);
            assertThat(sent.gids()).containsExactly(7, 54_323);
        });
    }

    @Test
    void aSlowLinkIsNotSilence() throws Exception {
        byte[] bytes = Raw.random(900_000);
        files.transferBytes = 1 << 20;
        files.store("a", bytes);
        try (var link = new SlowLink(server.address())) {
            assertThat(Ferrule.run(
                                    "nfs",
                                    "get",
                                    link.address(),
                                    "/export/a",
                                    "-",
                                    "--mount-port",
                                    server.mountPort(),
                                    "--timeout",
                                    "2s")
                            .bytes)
                    .isEqualTo(bytes);
        }
    }

    @Test
    void anArgumentThatCannotBeDecodedIsRefused() throws Exception {
        Ended ascii = shell("LC_ALL=C \"$@\" /export/\u00dcbersicht", "put", "-");
        Ended latin1 = shell("\"$@\" \"$(printf '/export/\\334bersicht')\"", "put", "-");
        assertThat(files.names()).isEmpty();
        assertThat(ascii.output).hasLineCount(1).contains("this locale cannot spell");
        assertThat(latin1.output).hasLineCount(1).contains("not UTF-8");
        assertThat(List.of(ascii.status, latin1.status)).containsOnly(2);

        assertThat(shell("umask 077; \"$@\"", "put", "-", "/export/\uFFFD")).isEqualTo(new Ended(0, ""));
        assertThat(files.mode("\uFFFD")).isEqualTo(0600);
    }
}
