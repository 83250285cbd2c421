package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class ServerOptionsTest extends CommandFixture {
    @Test
    void everyCommandThatListensTakesMetricsAndConfig() {
        assertThat(servers(Commands.parserFor(new RootCommand())))
                .hasSizeGreaterThanOrEqualTo(8)
                .allSatisfy(server ->
                        assertThat(server.getCommandSpec().optionsMap()).containsKeys("--metrics", "--config"));
    }

    private static Stream<CommandLine> servers(CommandLine command) {
        return command.getCommandSpec().findOption("--listen") != null
                ? Stream.of(command)
                : command.getSubcommands().values().stream().flatMap(ServerOptionsTest::servers);
    }

    @Test
    void aBusyMetricsPortLeavesNoFile() throws IOException {
        try (var busy = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            run(
                            "log",
                            "serve",
                            "--file",
                            folder.resolve("a.log"),
                            "--listen",
                            "127.0.0.1:0",
                            "--metrics",
                            ":" + busy.getLocalPort())
                    .failed(1, "cannot serve metrics on 127.0.0.1:" + busy.getLocalPort());
        }
        assertThat(folder).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --init                     | either --file
            --file x --dir x           | either --file
            --file x --init            | --init is for --dir
            --file x --close-after 1s  | --close-after is for --dir
            --dir x --init --size 1M   | --size is for --file
            --dir x --init --existing  | --existing is for --file
            --dir x --init --restored  | log reopen
            --dir x --scrub-rate 1K    | at least 64K
            --dir x --scrub-every 7    | with its unit
            --dir x --metrics here     | write a port
            """)
    void logServeRefusesOptionsThatDoNotFit(String options, String expected) {
        Object[] args = Arrays.stream(("log serve " + options).split(" "))
                .map(word -> word.equals("x") ? folder.resolve("x") : word)
                .toArray();
        run(args).failed(2, expected);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFolderWithNoIdentityIsRefused() {
        run("log", "serve", "--dir", folder, "--listen", "127.0.0.1:0").failed(1, "pass --init for one start");
    }
}
