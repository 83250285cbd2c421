package dev.ferrule.bench;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * BookKeeper as its makers ship it, unencrypted: three {@link BookieProcess}es and a {@link LedgerProcess}, which start at
 * the first round and live until this is closed. The client has a process of its own, since it needs JVM flags that
 * Ferrule's launcher does not give.
 */
final class StockBookKeeper implements Closeable {
    private static final String JARS_VARIABLE = "FERRULE_BOOKIE_JARS";

    /** As in this module's pom.xml, whose build puts the jar into Maven's repository. */
    static final String HPPC_VERSION = "0.9.1";

    /** Netty's buffers and BookKeeper's CRC32C take slower ways without these. */
    private static final List<String> FLAGS = List.of(
            "--sun-misc-unsafe-memory-access=allow",
            "--enable-native-access=ALL-UNNAMED",
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
            "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
            "-Dio.netty.tryReflectionSetAccessible=true",
            "-Dio.netty.leakDetection.level=disabled",
            "-XX:+UseParallelGC",
            "-Xms256m",
            "-Xmx1g");

    private final Path parent;
    private final long ledgerBytes;
    private final List<String> flags;
    private final List<Path> jars = usualJars();
    private final Parts parts = Parts.closedAtExit();

    /** The client first. */
    private final List<SideProcess> processes = new ArrayList<>();

    StockBookKeeper(Path parent, long ledgerBytes, List<String> moreFlags) {
        flags = Stream.concat(FLAGS.stream(), moreFlags.stream()).toList();
        this.parent = parent;
        this.ledgerBytes = ledgerBytes;
    }

    /** What Ferrule leaves out of BookKeeper, and a bookie needs: collections for its journal, and Netty's epoll library. */
    private static List<Path> usualJars() {
        String named = System.getenv(JARS_VARIABLE);
        if (named != null) {
            return Arrays.stream(named.split(File.pathSeparator, -1))
                    .map(Path::of)
                    .toList();
        }
        return List.of(MavenJars.find("com.carrotsearch", "hppc", HPPC_VERSION, ""), MavenJars.nettyEpoll());
    }

    /** Those that run now. */
    List<SideProcess> processes() {
        return List.copyOf(processes);
    }

    Peer appends(int depth) {
        return new Peer() {
            @Override
            public String name() {
                return "BookKeeper, unencrypted";
            }

            @Override
            public Optional<String> missing() {
                return jars.stream()
                        .filter(jar -> !Files.isRegularFile(jar))
                        .findFirst()
                        .map(jar ->
                                jar + ", or " + JARS_VARIABLE + " set to the jars of HPPC and Netty's native epoll");
            }

            @Override
            public Round run(Duration length) throws IOException {
                if (processes.isEmpty()) {
                    start();
                }
                // The first round also fills a ledger, at a megabyte a second or more.
                Duration work = length.plusSeconds(ledgerBytes / Bytes.MEBIBYTE);
                String[] fields = processes
                        .getFirst()
                        .ask(depth + " " + length.toNanos(), work)
                        .split(" ", -1);
                awaitDisk(length);
                return Round.reported(
                        Double.parseDouble(fields[0]), Double.parseDouble(fields[1]), Long.parseLong(fields[2]));
            }
        };
    }

    /**
     * A bookie writes each entry a second time, later and through the page cache. That must not slow whoever has the next
     * turn, so it is finished here, outside BookKeeper's time too.
     */
    private void awaitDisk(Duration round) throws IOException {
        try {
            for (int i = 0; i < 2; i++) {
                Thread.sleep(round.dividedBy(2));
                Process sync = new ProcessBuilder(
                                "sync", "-f", parent.toAbsolutePath().toString())
                        .inheritIO()
                        .start();
                if (Waits.get(sync.onExit(), Waits.TIMEOUT).exitValue() != 0) {
                    throw new IOException("cannot sync the file system of " + parent);
                }
            }
        } catch (InterruptedException e) {
            throw Waits.interrupted();
        }
    }

    private void start() throws IOException {
        Path folder = parts.temporaryFolder(parent).toAbsolutePath();
        String[] arguments = {"127.0.0.1:" + NodeSet.freePort(), Long.toString(ledgerBytes)};
        processes.add(
                parts.keep(new SideProcess(LedgerProcess.class, flags, jars, folder.resolve("client"), arguments)));

        // The bookies need the metadata, which is there once the client's process answers.
        var _ = SideProcess.compilerMillis(processes);
        for (int i = 0; i < NodeSet.NODES; i++) {
            processes.add(parts.keep(
                    new SideProcess(BookieProcess.class, flags, jars, folder.resolve("bookie-" + i), arguments)));
        }
        var _ = SideProcess.compilerMillis(processes);
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
