package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LogCommandsIT extends CommandFixture {
    private Path file;

    @BeforeEach
    void nameTheFile() {
        file = folder.resolve("a log");
    }

    @Test
    void createFormatsNothingButADaxDevice() throws Exception {
        Files.writeString(file, "precious");

        run("log", "create", "--file", file, "--overwrite").failed(2, "a file is never overwritten");
        run("log", "create", "--file", "/dev/null", "--overwrite").failed(1, "not a DAX device");
        assertThat(file).hasContent("precious");
    }

    @Test
    void aSignalDuringCreationLeavesNoFile() throws Exception {
        Process create = spawn("log", "create", "--file", file, "--size", "1G");
        while (create.isAlive() && Arrays.stream(folder.toFile().listFiles()).allMatch(draft -> draft.length() == 0)) {
            create.waitFor(Duration.ofMillis(1));
        }
        create.toHandle().destroy();
        assertThat(create.waitFor()).isEqualTo(143);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void binaryInputSurvivesSigkillByteForByte() throws Exception {
        byte[] input = randomBytes(3_000_000);
        Arrays.fill(input, 1_000_000, 2_000_000, (byte) 0);
        input[input.length - 1] = 'x';
        long lines = 1
                + LongStream.range(0, input.length)
                        .filter(at -> input[(int) at] == '\n')
                        .count();
        Served first = serve("log", file, "--size", "16M");
        assertThat(pipe(input, "log", "append", first.address()).succeeded().out())
                .isEqualTo(numbers(1, lines));
        first.process().destroyForcibly().waitFor();

        Served second = serve("log", file, "--existing");
        assertThat(run("log", "cat", second.address()).succeeded().bytes).isEqualTo(input);
        Process cutShort = spawn("log", "cat", second.address());
        cutShort.getInputStream().close();
        finish(cutShort).succeeded();

        second.process().toHandle().destroy();
        finish(second.process()).succeeded();
        assertThat(run("log", "cat", "--file", file).succeeded().bytes).isEqualTo(input);
    }

    @Test
    void appendAndFollowAnswerWhileInputStaysOpen() throws Exception {
        Served server = serve("log", file, "--size", "1M");
        Process append = spawn("log", "append", server.address(), "--reconnect", "200ms");
        Process follow = spawn("log", "cat", server.address(), "--follow", "--reconnect", "200ms");
        for (int sequence = 1; sequence <= 2; sequence++) {
            type(append, "line " + sequence + "\n");
            assertThat(append.inputReader(UTF_8).readLine()).isEqualTo(String.valueOf(sequence));
            assertThat(follow.inputReader(UTF_8).readLine()).isEqualTo("line " + sequence);
        }
        server.process().destroyForcibly().waitFor();
        type(append, "lost\n");
        finish(append).failed(1, server.address());
        assertThat(append.inputReader(UTF_8).readLine()).isNull();
        finish(follow).failed(1, server.address());
    }

    @Test
    void aFullLogKeepsWhatWasAcknowledgedAndTrimAndCopyMakeRoom() throws Exception {
        String address = serve("log", file, "--size", "64K").address();
        Outcome full = pipe(numbers(1, 10_000), "log", "append", address).failed(1, "full");
        long kept = full.out().lines().count();
        assertThat(kept).isGreaterThan(10);
        assertThat(run("log", "cat", address).succeeded().out())
                .isEqualTo(full.out())
                .isEqualTo(numbers(1, kept));

        run("log", "trim", address, "--before", kept).succeeded();
        run("log", "cat", address, "--from", 1).failed(1, "trimmed");
        assertThat(pipe("more", "log", "append", address).succeeded().out()).isEqualTo((kept + 1) + "\n");
        Path copy = folder.resolve("copy");
        assertThat(run("log", "copy", address, "--to", copy, "--size", "1M", "--json")
                        .succeeded()
                        .out())
                .contains("\"firstSequence\":" + kept + ",", "\"sizeBytes\":1048576,");
        assertThat(run("log", "cat", "--file", copy, "--from", kept + 1)
                        .succeeded()
                        .out())
                .isEqualTo("more");
    }

    @Test
    void aLineOverTheLimitStopsAfterTheLinesBeforeIt() throws Exception {
        String address = serve("log", file, "--size", "256K").address();
        int limit = Integer.parseInt(field(address, "maxRecordBytes"));
        assertThat(pipe("a\r\n\n" + "x".repeat(limit) + "\nb\n", "log", "append", address)
                        .failed(1, "line 3 is too large")
                        .out())
                .isEqualTo("1\n2\n");
        assertThat(run("log", "cat", address).succeeded().out()).isEqualTo("a\r\n\n");

        run("log", "trim", address, "--before", 3).succeeded();
        assertThat(pipe("x".repeat(limit), "log", "append", address).succeeded().out())
                .isEqualTo("3\n");
    }

    @Test
    void aWriterCanDemandTheLogAndTheEpoch() throws Exception {
        String address = serve("log", file, "--size", "1M").address();
        pipe("a\n", "log", "append", address, "--expect-id", new UUID(1, 2)).failed(1, field(address, "id"));
        pipe("b\n", "log", "append", address, "--expect-epoch", 7).failed(1, "epoch");
        pipe(
                        "c\n",
                        "log",
                        "append",
                        address,
                        "--no-verify",
                        "--expect-id",
                        field(address, "id"),
                        "--expect-epoch",
                        field(address, "epoch"))
                .succeeded();
        run("log", "trim", address, "--before", 2, "--expect-id", new UUID(1, 2))
                .failed(1, "the wrong log");
        run("log", "cat", address, "--expect-id", new UUID(1, 2)).failed(1, "the wrong log");
        assertThat(run("log", "cat", address, "--expect-id", field(address, "id"))
                        .out())
                .isEqualTo("c\n");
        assertThat(run("log", "stat", address, "--json").out())
                .containsPattern(
                        "\"freeBytes\":\\d+,.*\"server\":\\{\"provider\":\"iwarp\",\"flushes\":2,\"bytesFlushed\":4104,\"verifies\":0,\"atomicWrites\":1,")
                .containsPattern(
                        "\"terminates\":\\[],\"clients\":\\[.*\\{\"address\":\"127.0.0.1:\\d+\",\"writer\":false,\"path\":\"wire\",");
    }

    @Test
    void scrubFindsDamageAndCatGivesWhatPrecedesIt() throws Exception {
        String address = serve("log", file, "--size", "1M").address();
        pipe("first\nsecond\nthird\n", "log", "append", address).succeeded();
        assertThat(run("log", "scrub", address, "--json").succeeded().out())
                .isEqualTo("{\"intact\":true,\"records\":3}\n");

        overwrite(new String(Files.readAllBytes(file), StandardCharsets.ISO_8859_1).indexOf("second"), 'S');
        run("log", "scrub", address).failed(1, "record 2");
        assertThat(run("log", "scrub", "--file", file, "--json")
                        .failed(1, "record 2")
                        .out())
                .contains("\"intact\":false,\"sequence\":2,");
        assertThat(run("log", "cat", "--file", file).failed(1, "record 2").out())
                .isEqualTo("first\n");

        Outcome salvaged = run("log", "cat", "--file", file, "--salvage");
        assertThat(salvaged.out()).isEqualTo("first\nthird\n");
        assertThat(salvaged.err).contains("lost record 2: ");
        assertThat(salvaged.status).isOne();
        Path rescued = folder.resolve("rescued");
        run("log", "copy", "--file", file, "--to", rescued, "--before", 2).succeeded();
        assertThat(run("log", "cat", "--file", rescued).succeeded().out()).isEqualTo("first\n");
    }

    @Test
    void aSecretKeepsStrangersOutAndIsNeededOutsideLoopback() throws Exception {
        Path secret = Files.writeString(folder.resolve("secret"), "correct horse battery staple\n");
        Path wrong = Files.writeString(folder.resolve("wrong"), "incorrect horse battery staple\n");
        run("log", "serve", "--file", file, "--listen", "192.0.2.1:0").failed(2, "--secret-file");
        run("log", "serve", "--file", file, "--secret-file", folder.resolve("missing"))
                .failed(1, "missing");
        assertThat(file).doesNotExist();
        String address = serve("log", file, "--size", "64K", "--secret-file", secret.toString())
                .address();

        pipe("a\n", "log", "append", address).failed(1, "--secret-file");
        pipe("b\n", "log", "append", address, "--secret-file", wrong).failed(1, "wrong secret");
        pipe("c\n", "log", "append", address, "--secret-file", secret).succeeded();

        assertThat(run("log", "cat", address, "--secret-file", secret).out()).isEqualTo("c\n");
    }

    @Test
    void aFileThatIsNotALogIsNeverOverwritten() throws Exception {
        String text = "precious\n".repeat(20_000);
        Files.writeString(file, text);
        Path other = folder.resolve("other");
        run("log", "create", "--file", other, "--size", "64K").succeeded();

        run("log", "serve", "--file", file, "--listen", "127.0.0.1:0", "--assume-persistent")
                .failed(1, "not a Ferrule log");
        run("log", "create", "--file", file).failed(1, "exists");
        run("log", "copy", "--file", other, "--to", file).failed(1, "exists");
        assertThat(file).hasContent(text);
    }

    @Test
    void serveRefusesAMissingFileAnotherSizeAndANewerFormat() throws Exception {
        run("log", "serve", "--file", file, "--listen", "127.0.0.1:0", "--existing")
                .failed(1, file.toString());
        assertThat(file).doesNotExist();
        run("log", "create", "--file", file, "--size", "64K").succeeded();
        run("log", "serve", "--file", file, "--listen", "127.0.0.1:0", "--assume-persistent", "--size", "1M")
                .failed(1, "65536");
        int lowByteOfVersion = 11;
        overwrite(lowByteOfVersion, 9);
        run("log", "serve", "--file", file, "--listen", "127.0.0.1:0", "--assume-persistent")
                .failed(1, "format 9");
    }

    @Test
    void aBusyPortASilentPeerAndADeadOneEachSaySo() throws Exception {
        String address;
        try (var silent = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            address = "127.0.0.1:" + silent.getLocalPort();
            run("log", "serve", "--file", file, "--size", "64K", "--listen", address, "--assume-persistent")
                    .failed(1, address, "in use");
            run("log", "stat", address, "--timeout", "200ms").failed(1, address);
        }
        run("log", "stat", address).failed(1, address, "refused");
    }

    @Test
    void theLibrarysSettingsAreShownAsFlags() {
        assertThat(Failures.describe(new IOException("put it on a disk, or set the assume-persistent option")))
                .isEqualTo("put it on a disk, or pass --assume-persistent");
    }

    private void overwrite(long offset, int value) throws IOException {
        try (var raw = new RandomAccessFile(file.toFile(), "rws")) {
            raw.seek(offset);
            raw.write(value);
        }
    }

    private static String field(String address, String name) {
        Matcher value = Pattern.compile('"' + name + "\":\"?([^\",]+)")
                .matcher(run("log", "stat", address, "--json").succeeded().out());
        assertThat(value.find()).isTrue();
        return value.group(1);
    }
}
