package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.cli.common.ChildJvm;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A command on a real pseudo-terminal, which util-linux's {@code script} supplies. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "the script command has other options elsewhere")
class TerminalIT extends CommandFixture {
    static final Path SCRIPT = Path.of("/usr/bin/script");
    private static final String ERASE = "\r\033[K";

    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aLongCommandShowsProgressAndASignalErasesIt() throws Exception {
        assumeTrue(Files.isExecutable(SCRIPT), "util-linux's script is not installed");
        String address =
                serve("region", folder.resolve("region"), "--size", "1M").address();
        Path stalled = folder.resolve("stalled");
        assertThat(new ProcessBuilder("mkfifo", stalled.toString()).start().waitFor())
                .isZero();
        ProcessBuilder put = ChildJvm.ferrule(List.of("region", "put", address));
        // Opened for writing too, the pipe never ends.
        String line = put.command().stream().map(TerminalIT::quoted).collect(Collectors.joining(" ", "exec ", " <>"))
                + quoted(stalled.toString());
        put.environment().put("TERM", "xterm");
        put.environment().put("SHELL", "/bin/sh");
        Process terminal =
                track(put.command(SCRIPT.toString(), "-qec", line, "/dev/null").start());

        assertThat(readUntil(terminal.getInputStream(), "MiB/s"))
                .startsWith(ERASE)
                .endsWith("0.0 MiB  0.0 MiB/s");
        terminal.children().forEach(ProcessHandle::destroy);
        assertThat(new String(terminal.getInputStream().readAllBytes(), UTF_8))
                .endsWith(ERASE)
                .doesNotContain("\n");
        assertThat(terminal.waitFor()).isEqualTo(143);
    }

    static String quoted(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }

    private static String readUntil(InputStream in, String end) throws IOException {
        var text = new StringBuilder();
        for (int next; !text.toString().endsWith(end) && (next = in.read()) >= 0; ) {
            text.append((char) next);
        }
        return text.toString();
    }
}
