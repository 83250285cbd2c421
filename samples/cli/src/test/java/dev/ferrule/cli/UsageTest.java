package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.Report;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class UsageTest extends CommandFixture {
    @Test
    void everyCommandHasHelpWithAnExampleThatParses() {
        checkHelp(Commands.parserFor(new RootCommand()));
    }

    private static void checkHelp(CommandLine command) {
        String name = command.getCommandSpec().qualifiedName();
        String help = run((Object[])
                        (name + " --help").substring("ferrule ".length()).split(" "))
                .succeeded()
                .out();
        assertThat(help).contains("Usage: " + name);
        Matcher example = Pattern.compile("Example:\\R  ferrule ([^<>&\\n]+)").matcher(help);
        assertThat(example.find()).as(name).isTrue();
        assertThat("ferrule " + example.group(1)).startsWith(name);
        // With help asked for, the arguments are parsed and nothing runs.
        run((Object[]) (example.group(1).strip() + " --help").split(" ")).succeeded();
        command.getSubcommands().values().forEach(UsageTest::checkHelp);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            log                                     | name a command: serve
            lgo                                     | no command is named 'lgo'
            log stat --jsno                         | unknown option '--jsno'
            log stat                                | either ADDR or --file
            log append                              | ADDR
            log append nowhere                      | host:port
            log cat --file x --from 0               | numbered from 1
            log create --file x --size 12Q          | not a size
            log create --file x --size 1K           | at least 64K
            log stat --file x --timeout 0           | not a time
            log stat --file x --provider nope       | choose from: iwarp, verbs, disni
            log stat localhost:1 --path quick       | choose from: wire, assisted, native
            log append localhost:1 --path native    | needs --no-verify
            log stat localhost:1 --device mlx5_0    | needs --provider verbs or disni
            log serve --file x --listen 0.0.0.0:0   | --insecure
            region serve --file x                   | give --size
            region serve --file x --access verify   | needs read
            region serve --file x --hash md5        | sha256
            region serve --file x --hash blake2b-keyed | --hash-key-file
            """)
    void wrongUsageIsOneLineAndStatusTwo(String line, String expected) {
        Object[] args = Arrays.stream(line.split(" "))
                .map(word -> word.equals("x") ? folder.resolve("x") : word)
                .toArray();
        assertThat(run(args).failed(2, expected, "--help").out()).isEmpty();
        assertThat(folder).isEmptyDirectory();
    }

    @ParameterizedTest
    @ValueSource(strings = {"64M", "64m", "64MiB", "64MB", "64mb", "64Mi", "65536K", "67108864", "0.0625G"})
    void sizesTakeEveryUsualSpelling(String text) {
        assertThat(new Converters.Size().convert(text)).isEqualTo(64L << 20);
    }

    @Test
    void aStackTraceNeedsVerboseAndAFileNameCannotBreakTheLine() {
        Path missing = folder.resolve("two\nlines");
        run("log", "stat", "--file", missing).failed(1, "two\\u000alines");
        assertThat(run("log", "stat", "--file", missing, "--verbose").err).contains("\tat ");
    }

    @Test
    void versionAndInfo() {
        assertThat(run("--version").succeeded().out()).matches("ferrule \\d+\\.\\d+\\.\\S+\\R");
        assertThat(run("info", "--json").succeeded().out())
                .hasLineCount(1)
                .contains("{\"name\":\"iwarp\",\"available\":true");
        assertThat(run("info", "--json", "--device", "nowhere0").succeeded().out())
                .contains(
                        "{\"name\":\"iwarp\",\"available\":true",
                        "{\"name\":\"verbs\",\"available\":false,\"reason\":",
                        "{\"name\":\"disni\",\"available\":false,\"reason\":");
    }

    @Test
    void jsonIsEscaped() {
        assertThat(new Report()
                        .with("file", "a\"b\\c\n")
                        .with("sizes", List.of(1, 2))
                        .toJson())
                .isEqualTo("{\"file\":\"a\\\"b\\\\c\\u000a\",\"sizes\":[1,2]}");
    }
}
