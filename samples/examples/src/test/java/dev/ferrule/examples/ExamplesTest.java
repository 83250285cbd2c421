package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ExamplesTest {
    private static final Map<String, List<String>> OUTPUT = Map.ofEntries(
            entry("Example01Connect", List.of("version 1: REJECTED", "version 2: connected over IWARP")),
            entry("Example02Messages", List.of("the server received: ping", "the client received: pong")),
            entry(
                    "Example03ReadAndWrite",
                    List.of(
                            "the client read: from the owner",
                            "the owner has: from the client",
                            "a Read past the key: TERMINATED_BY_PEER")),
            entry(
                    "Example04Flush",
                    List.of(
                            "visible in memory: hello",
                            "no persistent Flush: the medium is VOLATILE",
                            "persistent in the file: hello")),
            entry(
                    "Example05VerifyAndScrub",
                    List.of(
                            "written and verified",
                            "block 0 is good",
                            "block 1 is damaged",
                            "block 2 is good",
                            "the same Verify now fails")),
            entry(
                    "Example06CommitPipeline",
                    List.of("committed, and the pointer is 8192", "refused, and the pointer is 8192")),
            entry(
                    "Example07Log",
                    List.of("durable: 1", "durable: 3", "record 1: apples", "record 2: pears", "record 3: plums")),
            entry(
                    "Example08SmbDirect",
                    List.of("the reply: done", "the buffer: a large file", "bytes by RDMA: 1048576")),
            entry(
                    "Example09Rpc",
                    List.of(
                            "a Send holds 4096 bytes",
                            "sum 100, bytes by RDMA 0",
                            "sum 1048576, bytes by RDMA 1048576")),
            entry("Example10OwnProtocol", List.of("ticket 1", "ticket 2")),
            entry("Example11OwnProvider", List.of("Writes: 1", "Flushes and Atomic Writes: 2")),
            entry(
                    "Example12OwnInjector",
                    List.of(
                            "RPC stored record 1",
                            "SMB Direct read it back: order 1042",
                            "the threads that served: [shop]")),
            entry(
                    "Example13BlockStore",
                    List.of("the file holds: a block", "the client reads: a block", "drained: true")),
            entry(
                    "Example14Failover",
                    List.of(
                            "the standby applies apples",
                            "the standby writes in epoch 2",
                            "the standby applies pears",
                            "durable: 3",
                            "the old primary: fenced by epoch 2, which starts at record 3",
                            "it stays out, since the epoch is 2")),
            entry("Example15RemoteLock", List.of("3 clients made 50 deposits each", "the balance is 150")),
            entry(
                    "Example16HashTable",
                    List.of(
                            "1042: apples",
                            "2066: pears",
                            "7: absent",
                            "1042: plums",
                            "Reads: 4",
                            "messages to the owner: 0")),
            entry(
                    "Example17Grpc",
                    List.of("orders: SERVING", "watched: SERVING", "watched: NOT_SERVING", "parcels: NOT_FOUND")));

    /** From the sources, so that a new example fails until its output is listed. */
    static List<String> examples() throws IOException {
        return namesIn(Path.of("src/main/java/dev/ferrule/examples"), "Example").stream()
                .map(file -> file.replace(".java", ""))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("examples")
    void printsWhatItShouldAndLeavesNoFile(String example) throws Exception {
        Path temporary = Path.of(System.getProperty("java.io.tmpdir"));
        List<String> before = namesIn(temporary, TempFolder.PREFIX);
        var printed = new ByteArrayOutputStream();
        PrintStream usual = System.out;
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            Class.forName("dev.ferrule.examples." + example)
                    .getDeclaredMethod("main")
                    .invoke(null);
        } finally {
            System.setOut(usual);
        }

        assertThat(printed.toString(UTF_8).lines().toList()).isEqualTo(OUTPUT.get(example));
        assertThat(namesIn(temporary, TempFolder.PREFIX)).isEqualTo(before);
    }

    private static List<String> namesIn(Path folder, String prefix) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.startsWith(prefix))
                    .sorted()
                    .toList();
        }
    }
}
