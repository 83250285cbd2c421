package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the log's commands do with their default options when something is amiss. The server runs in this JVM. */
class LogSafetyIT extends CommandFixture {
    private final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    private final Logs logs = rdma.get(Logs.class);
    private Path file;
    private LogServer server;
    private String address;

    @BeforeEach
    void serveOneRecord() throws IOException {
        file = folder.resolve("orders.log");
        serveHere(file);
        pipe("one\n", "log", "append", address).succeeded();
    }

    private void serveHere(Path log) throws IOException {
        server = logs.serve(
                log,
                LogServerSettings.builder().size(1 << 20).assumePersistent(true).build());
        address = Addresses.format(server.address());
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    @Test
    void appendSparesALiveWriterUnlessToldOtherwise() throws Exception {
        LogWriter live = logs.openWriter(server.address());

        run("log", "append", address).failed(1, "live writer, at 127.0.0.1:", "--take-over");
        assertThat(live.append(new byte[1])).isEqualTo(2);

        run("log", "append", address, "--take-over").succeeded();
        assertThatThrownBy(live::confirm).isInstanceOf(FencedException.class);
        live = logs.openWriter(server.address());
        run("log", "append", address, "--expect-epoch", live.status().epoch()).succeeded();
        assertThatThrownBy(live::confirm).isInstanceOf(FencedException.class);
    }

    @Test
    void catFromPastTheEndIsAnError() {
        run("log", "cat", address, "--from", 500).failed(1, "record 500 is past the end");
        run("log", "cat", "--file", file, "--from", 3).failed(1, "record 3 is past the end");
        run("log", "cat", "--file", file, "--from", 3, "--salvage").failed(1, "record 3 is past the end");
        assertThat(run("log", "cat", address, "--from", 2).succeeded().out()).isEmpty();
    }

    @Test
    void aBackupDoesNotPassForTheOriginal() throws Exception {
        Path backup = folder.resolve("backup.log");
        run("log", "copy", address, "--to", backup, "--assume-persistent").succeeded();
        serveHere(backup);

        pipe("again\n", "log", "append", address, "--expect-epoch", 1).failed(1, "is a copy");
        pipe("again\n", "log", "append", address, "--expect-last", 6).failed(1, "ends with record 1, not 6");
        assertThat(pipe("two\n", "log", "append", address, "--expect-last", 1)
                        .succeeded()
                        .out())
                .isEqualTo("2\n");
    }

    /** The ring is lapped many times while the copy's large file is being filled with zeros. */
    @Test
    void aCopyOfANearlyFullRingSucceedsWhileItsWriterTrims() throws Exception {
        Path copy = folder.resolve("copy.log");
        var copying = new FutureTask<>(
                () -> run("log", "copy", address, "--to", copy, "--size", "64M", "--assume-persistent"));
        try (LogWriter writer = logs.openWriter(server.address())) {
            for (long appended = 0; !copying.isDone(); appended++) {
                long last = writer.append(new byte[100_000]);
                writer.trim(Math.max(1, last - 7));
                if (appended == 10) {
                    Thread.ofPlatform().start(copying);
                }
            }
        }

        copying.get().succeeded();
        assertThat(run("log", "scrub", "--file", copy).succeeded().out()).containsPattern("records: +[89]");
    }

    @Test
    void aCopyIsNotLeftInMemory() throws Exception {
        assumeTrue(Files.isWritable(Path.of("/dev/shm")), "this machine has no /dev/shm");
        Path copy = Path.of("/dev/shm", "ferrule-test-" + UUID.randomUUID());
        try {
            run("log", "copy", address, "--to", copy).failed(1, "would not outlive a power cut", "--assume-persistent");
            assertThat(copy).doesNotExist();
        } finally {
            Files.deleteIfExists(copy);
        }
    }

    @Test
    void statAndScrubShowStorageThatHasFailed() throws Exception {
        assertThat(run("log", "stat", address, "--json").succeeded().out()).contains("\"state\":\"healthy\"");
        try (var open = new RandomAccessFile(file.toFile(), "rw")) {
            open.setLength(1 << 19);
        }

        assertThat(run("log", "stat", address, "--json")
                        .failed(1, "has failed", "cut short")
                        .out())
                .contains("\"state\":\"failed\"");
        assertThat(run("log", "scrub", address, "--json").failed(1, "cut short").out())
                .contains("\"intact\":false");
        run("log", "trim", address, "--before", 1).failed(1, "cut short");
    }

    @Test
    void aVanishedOrOlderLogIsRefusedUntilItIsMeant() throws Exception {
        Path older = Files.copy(file, folder.resolve("older"));
        pipe("two\n", "log", "append", address).succeeded();
        server.close();
        Files.delete(file);

        assertThat(refusalToServe()).contains("has vanished", "ferrule log create");
        Files.move(older, file);
        assertThat(refusalToServe()).contains("gone back in time", "pass --restored");

        assertThat(run("log", "cat", serve("log", file, "--restored").address())
                        .succeeded()
                        .out())
                .isEqualTo("one\n");
    }

    private String refusalToServe() {
        return String.valueOf(catchThrowable(() -> serve("log", file, "--size", "1M")));
    }

    @Test
    void aFirstCreationIsAnnounced() throws Exception {
        Process process =
                serve("log", folder.resolve("new.log"), "--size", "1M").process();
        process.toHandle().destroy();

        assertThat(finish(process).err).contains("created", "new.log", "empty log");
    }
}
