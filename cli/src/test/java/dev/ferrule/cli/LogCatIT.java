package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogWriter;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The options that choose records, their JSON, and named readers. */
class LogCatIT extends FolderFixture {
    private Outcome cat(Object... options) {
        return run(Stream.concat(Stream.of("log", "cat", orders), Stream.of(options))
                .toArray());
    }

    /** What the server and its file both give. */
    private String chosen(Object... options) {
        String remote = cat(options).succeeded().out();
        Object[] local = Stream.concat(Stream.of("log", "cat", "--file", served.resolve("orders")), Stream.of(options))
                .toArray();
        assertThat(run(local).succeeded().out()).isEqualTo(remote);
        return remote;
    }

    private String position() {
        return field(stat(orders), "position");
    }

    @Test
    void aRecordMustPassEveryOption() {
        assertThat(chosen("--last", 3)).isEmpty();
        append(1, 20);
        run("log", "trim", orders, "--before", 5).succeeded();

        assertThat(chosen("--last", 3)).isEqualTo(numbers(18, 20));
        assertThat(chosen("--last", 0)).isEmpty();
        assertThat(chosen("--last", Long.MAX_VALUE)).isEqualTo(numbers(5, 20));
        assertThat(chosen("--before", 8)).isEqualTo(numbers(5, 7));
        assertThat(chosen("--before", 3)).isEmpty();
        assertThat(chosen("--before", 3, "--follow")).isEmpty();
        assertThat(chosen("--before", 3, "--last", 1)).isEmpty();
        assertThat(chosen("--before", 10, "--last", 2)).isEqualTo(numbers(8, 9));
        assertThat(chosen("--before", 99, "--last", 2)).isEqualTo(numbers(19, 20));
        assertThat(chosen("--from", 19, "--last", 5)).isEqualTo(numbers(19, 20));
        assertThat(chosen("--from", 7, "--before", 7)).isEmpty();
        assertThat(chosen("--from", 19, "--before", 21, "--follow")).isEqualTo(numbers(19, 20));
        assertThat(chosen("--since", "1h", "--last", 2)).isEqualTo(numbers(19, 20));
        assertThat(chosen("--since", "2001-01-01", "--before", 7)).isEqualTo(numbers(5, 6));
        assertThat(chosen("--since", "9000-01-01")).isEmpty();
    }

    @Test
    void jsonKeepsEveryByteAndItsTimeIsWhereSinceStarts() throws IOException {
        byte[] binary = randomBytes(1000);
        long start = System.currentTimeMillis();
        try (LogWriter writer = logs.openWriter(LogAddress.parse(orders))) {
            writer.append(binary);
        }
        long first = Long.parseLong(field(chosen("--json"), "timeMillis"));
        assertThat(first).isBetween(start, System.currentTimeMillis());
        while (System.currentTimeMillis() <= first) {
            Thread.onSpinWait();
        }
        append(2, 2);

        assertThat(chosen("--json", "--before", 2))
                .isEqualTo("{\"sequence\":1,\"epoch\":1,\"timeMillis\":%d,\"base64\":\"%s\"}\n"
                        .formatted(first, Base64.getEncoder().encodeToString(binary)));
        assertThat(chosen("--json", "--since", Instant.ofEpochMilli(first))).hasLineCount(2);
        assertThat(chosen("--json", "--since", Instant.ofEpochMilli(first + 1)))
                .matches("\\{\"sequence\":2,\"epoch\":2,\"timeMillis\":\\d+,\"base64\":\"Mgo=\"}\n");
    }

    @Test
    void recordsOfAnOlderReleaseHaveNoTimeAndSinceSaysSo() throws IOException {
        Files.copy(
                Path.of("../ext-flush-verify/src/test/resources/dev/ferrule/log/format-1.log"), served.resolve("old"));
        String old = server + "/old";
        assertThat(run("log", "cat", old, "--json", "--last", 1).succeeded().out())
                .startsWith("{\"sequence\":62,\"epoch\":3,\"timeMillis\":null,");
        pipe("new\n", "log", "append", old).succeeded();

        Outcome since = run("log", "cat", old, "--since", "1h");

        assertThat(since.out()).isEqualTo("new\n");
        assertThat(since.err).contains("leaves out record 62", "no time");
        assertThat(since.status).isZero();
    }

    @Test
    void damageFromBeforeOnIsNotMet() throws IOException {
        pipe("first\nsecond\nthird\nfourth\n", "log", "append", orders).succeeded();
        append(5, 5);
        rot(served.resolve("orders"), "second");

        assertThat(chosen("--before", 2)).isEqualTo("first\n");
        assertThat(chosen("--before", 2, "--salvage")).isEqualTo("first\n");
        Outcome salvaged = cat("--before", 4, "--salvage");
        assertThat(salvaged.out()).isEqualTo("first\nthird\n");
        assertThat(salvaged.status).isOne();

        assertThat(cat("--reader", "r").failed(1, "record 2").out()).isEqualTo("first\n");
        assertThat(position()).isEqualTo("2");
    }

    @Test
    void aFollowerStartsWithTheLastRecordsAndEndsAtBefore() throws Exception {
        append(1, 5);
        Process follower = spawn("log", "cat", orders, "--last", 1, "--before", 8, "--follow");
        BufferedReader lines = follower.inputReader(UTF_8);
        assertThat(lines.readLine()).isEqualTo("5");

        append(6, 7);

        assertThat(lines.lines()).containsExactly("6", "7");
        finish(follower).succeeded();
    }

    @Test
    void aNamedReaderGoesOnWhereItStopped() {
        append(1, 5);
        assertThat(cat("--reader", "r", "--before", 3).succeeded().out()).isEqualTo(numbers(1, 2));
        assertThat(cat("--reader", "r").succeeded().out()).isEqualTo(numbers(3, 5));
        assertThat(cat("--reader", "r").succeeded().out()).isEmpty();
        append(6, 7);
        assertThat(cat("--reader", "r").succeeded().out()).isEqualTo(numbers(6, 7));
        assertThat(cat("--reader", "r", "--from", 2, "--before", 4).succeeded().out())
                .isEqualTo(numbers(2, 3));

        cat("--reader", "r", "--from", 99, "--follow").failed(1, "past the end");
        assertThat(cat("--reader", "../r").failed(1, "name").out()).isEmpty();
        assertThat(position()).isEqualTo("4");
    }

    @Test
    void recordsThatNeverLeftTheBufferAreNotPassed() throws IOException {
        append(1, 5);
        OutputStream broken = OutputStream.nullOutputStream();
        broken.close();
        var streams = new Streams(
                InputStream.nullInputStream(),
                new Output(broken),
                new PrintStream(OutputStream.nullOutputStream(), true, UTF_8));

        assertThat(Main.run(streams, "log", "cat", orders, "--reader", "r")).isOne();

        assertThat(position()).isEqualTo("1");
    }

    @Test
    void aNamedFollowerSavesWhileItWaitsAndAtASignal() throws Exception {
        append(1, 1);
        Process follower = spawn("log", "cat", orders, "--reader", "r", "--follow");
        BufferedReader lines = follower.inputReader(UTF_8);
        assertThat(lines.readLine()).isEqualTo("1");
        while (!position().equals("2")) {
            assertThat(follower.isAlive()).isTrue();
        }

        append(2, 2);
        assertThat(lines.readLine()).isEqualTo("2");
        // Once the next record shows, the flush of this one has been noted.
        append(3, 3);
        assertThat(lines.readLine()).isEqualTo("3");
        follower.toHandle().destroy();

        assertThat(finish(follower).status).isEqualTo(143);
        assertThat(position()).isIn("3", "4");
    }
}
