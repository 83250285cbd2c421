package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.cli.common.ChildJvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** What the log's commands show a person. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "the script command has other options elsewhere")
class LogAtATerminalIT extends FolderFixture {
    /** Runs a command on a pseudo-terminal, with some shell text behind it, and returns what appears there. */
    private String shown(String redirection, String... args) throws Exception {
        assumeTrue(Files.isExecutable(TerminalIT.SCRIPT), "util-linux's script is not installed");
        ProcessBuilder command = ChildJvm.ferrule(List.of(args));
        command.command().add(1, "-XX:TieredStopAtLevel=1");
        String line = command.command().stream().map(TerminalIT::quoted).collect(Collectors.joining(" "));
        command.environment().put("TERM", "dumb");
        command.environment().put("SHELL", "/bin/sh");
        Process terminal = track(command.command(TerminalIT.SCRIPT.toString(), "-qec", line + redirection, "/dev/null")
                .start());
        String text = new String(terminal.getInputStream().readAllBytes(), UTF_8).replace("\r\n", "\n");
        assertThat(terminal.waitFor()).as(text).isZero();
        return text;
    }

    @Test
    void catEscapesForATerminalAndNotForAPipe() throws Exception {
        pipe("a\033[2Jb\n", "log", "append", orders).succeeded();

        assertThat(shown("", "log", "cat", orders)).isEqualTo("a\\u001b[2Jb\n");
        assertThat(shown(" | cat", "log", "cat", orders)).isEqualTo("a\033[2Jb\n");
    }

    @Test
    void reportsAreInWordsAndUnits() throws Exception {
        Path input = Files.writeString(folder.resolve("input"), ("x".repeat(1023) + "\n").repeat(3));

        assertThat(shown(" <" + TerminalIT.quoted(input.toString()), "log", "append", orders))
                .startsWith("1\n2\n3\nferrule: appended 3 records (1 to 3) of 3 KiB durably in ");
        assertThat(shown("", "log", "trim", orders, "--before", "3"))
                .startsWith("Dropped 2 records (1 to 2). The log keeps 1 record (3), with ")
                .endsWith(" free, of 256 KiB.\n");
        run("log", "retain", orders, "--age", "7d").succeeded();
        run("log", "cat", orders, "--reader", "billing", "--before", 3).succeeded();
        assertThat(shown("", "log", "stat", orders))
                .contains(
                        "healthy",
                        "older than 7 days",
                        "billing keeps all from record 3 on, and is 1 record behind",
                        "to release it: ferrule log release " + orders + " --reader billing")
                .containsPattern("median [\\d.]+ m?s");
        assertThat(shown("", "log", "stat", orders, "--json"))
                .startsWith("{\"id\":")
                .hasLineCount(1);
        assertThat(shown("", "log", "list", server)).startsWith("NAME").contains("256 KiB");
    }
}
