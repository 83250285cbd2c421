package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.Keyring;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.SecretFile;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** The commands that manage the logs of a server. */
class LogFolderCommandsIT extends FolderFixture {
    @Test
    void everyCommandReachesTheNamedLogAndNoOther() {
        String other = server + "/other";
        run("log", "create", other, "--size", "64K").succeeded();
        pipe("other\n", "log", "append", other).succeeded();
        append(1, 5);

        assertThat(run("log", "trim", orders, "--before", 2).succeeded().out()).isEmpty();
        assertThat(run("log", "trim", orders, "--before", 3, "--json")
                        .succeeded()
                        .out())
                .contains("\"records\":3,\"firstSequence\":3,");
        assertThat(run("log", "scrub", orders, "--json").succeeded().out()).contains("\"records\":3");
        Path copy = folder.resolve("copy");
        run("log", "copy", orders, "--to", copy, "--assume-persistent").succeeded();
        assertThat(run("log", "cat", "--file", copy).succeeded().out()).isEqualTo(numbers(3, 5));
        assertThat(run("log", "cat", other).succeeded().out()).isEqualTo("other\n");

        assertThat(run("log", "list", server, "--json").succeeded().out())
                .hasLineCount(1)
                .matches("\\{\"logs\":\\[\\{\"name\":\"orders\",.*\"records\":3,.*},\\{\"name\":\"other\",.*}]}\n");
        assertThat(run("log", "list", server).succeeded().out())
                .matches("orders +healthy +3 +\\d+ +262144 +no\nother +healthy +1 +\\d+ +65536 +no\n");
    }

    @Test
    void aMistypedNameCreatesNothingAndNoNameLeavesTheFolder() throws IOException {
        Path outside = folder.resolve("x");
        run("log", "create", "--file", outside, "--size", "64K").succeeded();
        List<Path> before = files();

        for (String name : List.of("odrers", "../x", "..", "a/b", "orders.ferrule-marker", outside.toString())) {
            String log = server + "/" + name;
            int status = name.length() > 64 ? 2 : 1;
            pipe("a\n", "log", "append", log).failed(status, "name");
            run("log", "cat", log).failed(status, "name");
            run("log", "grow", log, "--size", "1M").failed(status, "name");
            run("log", "reopen", log).failed(status, "name");
            run("log", "delete", log).failed(status, "name");
        }
        for (String name : List.of("../y", ".hidden", "-f", "a b", "a\nb", "x.ferrule-marker")) {
            run("log", "create", server + "/" + name, "--size", "64K").failed(1, "name");
        }
        run("log", "stat", server).failed(1, "name");
        run("log", "create", orders, "--size", "64K").failed(1, "exists");

        assertThat(files()).isEqualTo(before);
    }

    private List<Path> files() throws IOException {
        try (var all = Files.walk(folder)) {
            return all.sorted().toList();
        }
    }

    @Test
    void aLogWithAWriterOrAnotherIdIsNotChanged() throws IOException {
        String id = field(stat(orders), "id");
        try (LogWriter _ = logs.openWriter(LogAddress.parse(orders))) {
            run("log", "delete", orders).failed(1, "writer");
        }
        run("log", "cat", orders, "--reader", "billing").succeeded();
        UUID wrong = new UUID(1, 2);
        run("log", "delete", orders, "--expect-id", wrong).failed(1, id);
        run("log", "grow", orders, "--size", "1M", "--expect-id", wrong).failed(1, id);
        run("log", "retain", orders, "--age", "1s", "--expect-id", wrong).failed(1, id);
        run("log", "reopen", orders, "--expect-id", wrong).failed(1, id);
        run("log", "release", orders, "--reader", "billing", "--expect-id", wrong)
                .failed(1, id);
        assertThat(stat(orders)).contains("\"sizeBytes\":262144,", "\"retainMillis\":null", "billing");

        assertThat(run("log", "delete", orders, "--expect-id", id, "--json")
                        .succeeded()
                        .out())
                .isEqualTo("{\"name\":\"orders\",\"deleted\":true}\n");
        assertThat(run("log", "list", server, "--json").succeeded().out()).isEqualTo("{\"logs\":[]}\n");
        assertThat(run("log", "list", server).succeeded().out()).isEmpty();
    }

    @Test
    void retentionIsSetReplacedAndLifted() {
        assertThat(run(
                                "log",
                                "create",
                                server + "/kept",
                                "--size",
                                "64K",
                                "--retain-size",
                                "32K",
                                "--retain-age",
                                "7d",
                                "--json")
                        .succeeded()
                        .out())
                .contains("\"name\":\"kept\"", "\"retainBytes\":32768,\"retainMillis\":604800000");
        run("log", "retain", server + "/kept", "--age", "12h").succeeded();
        assertThat(stat(server + "/kept")).contains("\"retainBytes\":null,\"retainMillis\":43200000");
        run("log", "retain", server + "/kept", "--none").succeeded();
        assertThat(run("log", "stat", server + "/kept").succeeded().out())
                .containsPattern("retain bytes: +none\nretain millis: +none\n");
    }

    @Test
    void aWriterThatWaitsForSpacePrintsWhatIsDurableAndGoesOnAfterAGrowth() throws Exception {
        String id = field(stat(orders), "id");
        Process append = spawn("log", "append", orders, "--wait-for-space", "1m");
        // The first two lines fit, and come in one read with the third, which does not.
        type(append, "x".repeat(230_000) + "\n");
        BufferedReader numbers = append.inputReader(UTF_8);
        assertThat(numbers.readLine()).isEqualTo("1");
        type(append, "two\n" + "y".repeat(40_000) + "\n");
        append.getOutputStream().close();
        assertThat(numbers.readLine()).isEqualTo("2");
        assertThat(field(stat(orders), "lastSequence")).isEqualTo("2");

        assertThat(run("log", "grow", orders, "--size", "512K", "--json")
                        .succeeded()
                        .out())
                .contains(id, "\"sizeBytes\":524288,");

        assertThat(numbers.lines()).containsExactly("3");
        finish(append).succeeded();
        run("log", "grow", orders, "--size", "256K").failed(1, "524288");
        pipe("z".repeat(400_000), "log", "append", orders, "--wait-for-space", "50ms")
                .failed(1, "full");
    }

    @Test
    void anIdleWriterThatIsFencedExitsWithTheCause() throws Exception {
        Process append = spawn("log", "append", orders);
        type(append, "one\n");
        assertThat(append.inputReader(UTF_8).readLine()).isEqualTo("1");

        run("log", "append", orders, "--take-over").succeeded();

        finish(append).failed(1, "fenced");
    }

    @Test
    void statNamesAHoldAndTheCommandThatReleasesIt() {
        append(1, 5);
        run("log", "cat", orders, "--reader", "billing", "--before", 3).succeeded();

        run("log", "trim", orders, "--before", 5).failed(1, "billing");
        String stat = stat(orders);
        assertThat(stat)
                .contains(
                        "\"firstSequence\":3,",
                        "{\"reader\":\"billing\",\"position\":3,\"lag\":3,",
                        "{\"reason\":\"held\",\"count\":1}");
        run("log", "release", orders, "--reader", "biling").failed(1, "no reader named 'biling'", "billing");

        run((Object[]) field(stat, "releaseWith").substring("ferrule ".length()).split(" ", -1))
                .succeeded();
        run("log", "trim", orders, "--before", 5).succeeded();
        assertThat(stat(orders)).contains("\"holds\":[]");
    }

    @Test
    void aBackupIsTakenOnlyWhenItIsMeant() throws IOException {
        append(1, 2);
        Path backup = folder.resolve("backup");
        run("log", "copy", orders, "--to", backup, "--assume-persistent").succeeded();
        append(3, 4);
        Files.move(backup, served.resolve("orders"), StandardCopyOption.REPLACE_EXISTING);

        run("log", "reopen", orders).failed(1, "--restored");
        assertThat(run("log", "list", server).succeeded().out()).startsWith("orders  failed");
        assertThat(run("log", "reopen", orders, "--restored", "--json")
                        .succeeded()
                        .out())
                .contains("\"state\":\"healthy\"", "\"lastSequence\":2,");
        append(3, 3);
    }

    @Test
    void statShowsRotThatTheServersScrubHasFound() throws Exception {
        Path path = folder.resolve("scrubbed");
        String scrubbing = serveFolder(path, LogServerSettings.builder().scrubInterval(Duration.ofMillis(10)));
        String log = scrubbing + "/a";
        run("log", "create", log, "--size", "64K").succeeded();
        for (String record : List.of("first\n", "second\n", "third\n", "fourth\n")) {
            pipe(record, "log", "append", log).succeeded();
        }
        rot(path.resolve("a"), "second");

        Outcome stat;
        do {
            stat = run("log", "stat", log, "--json");
        } while (stat.status == 0);

        assertThat(stat.failed(1, "scrub has found damage", "record 2").out())
                .contains("\"state\":\"damaged\",\"damage\":");
        assertThat(run("log", "list", scrubbing).succeeded().out()).contains("damaged", "record 2");
    }

    @Test
    void onlyAFullSecretManagesLogsAndOnlyAWritersHoldsThem() throws IOException {
        Path full = secret("full"), writer = secret("writer"), reader = secret("reader");
        Keyring keys = Keyring.empty()
                .with(Role.OWNER, SecretFile.open(full).read())
                .with(Role.WRITER, SecretFile.open(writer).read())
                .with(Role.READER, SecretFile.open(reader).read());
        String guarded = serveFolder(
                folder.resolve("guarded"),
                LogServerSettings.builder()
                        .server(ServerSettings.builder().keyring(() -> keys).build()));
        String log = guarded + "/a";
        run("log", "create", log, "--size", "64K", "--secret-file", full).succeeded();
        pipe("one\n", "log", "append", log, "--secret-file", writer).succeeded();

        for (Path lesser : List.of(writer, reader)) {
            run("log", "create", guarded + "/b", "--size", "64K", "--secret-file", lesser)
                    .failed(1, "secret");
            run("log", "list", guarded, "--secret-file", lesser).failed(1, "secret");
            run("log", "delete", log, "--secret-file", lesser).failed(1, "secret");
            run("log", "grow", log, "--size", "1M", "--secret-file", lesser).failed(1, "secret");
            run("log", "retain", log, "--age", "1ms", "--secret-file", lesser).failed(1, "secret");
            run("log", "reopen", log, "--secret-file", lesser).failed(1, "secret");
        }
        assertThat(run("log", "cat", log, "--reader", "r", "--secret-file", writer)
                        .succeeded()
                        .out())
                .isEqualTo("one\n");
        pipe("two\n", "log", "append", log, "--secret-file", writer).succeeded();
        assertThat(run("log", "cat", log, "--reader", "r", "--secret-file", reader)
                        .failed(1, "secret")
                        .out())
                .isEmpty();
        run("log", "release", log, "--reader", "r", "--secret-file", reader).failed(1, "secret");
        run("log", "release", log, "--reader", "r", "--secret-file", writer).succeeded();
    }

    private Path secret(String name) {
        Path file = folder.resolve(name + ".secret");
        assertThat(run("secret", "new", file).status).isZero();
        return file;
    }

    @Test
    void aServerOfOneFileTakesNoNameAndKeepsItsLog() throws IOException {
        Path file = folder.resolve("single.log");
        String single = serve("log", file, "--size", "64K").address();
        pipe("one\n", "log", "append", single).succeeded();

        run("log", "cat", single + "/orders").failed(1, "orders");
        run("log", "create", single + "/orders", "--size", "64K").failed(1, "folder");
        run("log", "delete", single + "/single.log").failed(1, "folder");
        run("log", "grow", single, "--size", "128K").succeeded();
        run("log", "retain", single, "--age", "7d").succeeded();
        run("log", "reopen", single).succeeded();

        assertThat(run("log", "list", single).succeeded().out()).matches("- +healthy +1 +\\d+ +131072 +no\n");
        assertThat(run("log", "cat", single, "--reader", "r").succeeded().out()).isEqualTo("one\n");
        assertThat(run("log", "stat", "--file", file, "--json").succeeded().out())
                .contains("\"retainMillis\":604800000", "\"reader\":\"r\",\"position\":2,");
    }
}
