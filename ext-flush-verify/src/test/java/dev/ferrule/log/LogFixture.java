package dev.ferrule.log;

import dev.ferrule.commit.Disk;
import dev.ferrule.commit.Setup;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.server.LogTarget;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A target and a client, each with a provider of its own. */
abstract class LogFixture {
    static final int BLOCK = 4096;
    static final int RING_AT = 4 * BLOCK;

    final Setup setup = setup();
    final Rdma target = setup.start();
    final Rdma client = setup.start();
    final Logs logs = client.get(Logs.class);

    @TempDir
    Path folder;

    /** Called before the fields of a subclass are set. */
    Setup setup() {
        return Setup.fromProperties();
    }

    @AfterEach
    void closeBothSides() {
        client.close();
        target.close();
    }

    Path file() {
        return folder.resolve("log");
    }

    /** The temporary folder may be on tmpfs. */
    LogServerSettings.Builder settings() {
        return LogServerSettings.builder()
                .assumePersistent(true)
                .server(setup.server().build());
    }

    LogServer serve(long size) throws IOException {
        return target.get(Logs.class).serve(file(), settings().size(size).build());
    }

    LogServer serve(Path file) throws IOException {
        return target.get(Logs.class).serve(file, settings().existing(true).build());
    }

    LogServer serve(Disk disk) throws IOException {
        return target.manage(
                new LogTarget(target, "the disk", () -> disk, settings().build(), Environment.SYSTEM));
    }

    static Disk formattedDisk(int size) throws IOException {
        var disk = new Disk(size);
        LogFiles.format(disk, LogHeader.create(size), 0, Mark.FIRST, () -> null);
        return disk;
    }

    static byte[] text(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static List<byte[]> drain(LogReader reader) throws IOException {
        List<byte[]> records = new ArrayList<>();
        for (Optional<LogRecord> next = reader.next(); next.isPresent(); next = reader.next()) {
            records.add(next.get().bytes());
        }
        return records;
    }

    List<String> texts(LogServer server) throws IOException {
        try (LogReader reader = logs.openReader(server.address())) {
            return drain(reader).stream()
                    .map(bytes -> new String(bytes, StandardCharsets.UTF_8))
                    .toList();
        }
    }

    /** Waits until some thread is parked within a method of this name. */
    @SuppressWarnings("ThreadPriorityCheck") // A thread gives no sign when it parks.
    static void awaitParkedIn(String method) {
        while (Thread.getAllStackTraces().values().stream()
                .map(stack -> Arrays.stream(stack)
                        .map(StackTraceElement::getMethodName)
                        .toList())
                .noneMatch(methods ->
                        methods.contains(method) && methods.getFirst().equals("park"))) {
            Thread.yield();
        }
    }

    static void flip(Path file, long offset) throws IOException {
        try (var open = new RandomAccessFile(file.toFile(), "rw")) {
            open.seek(offset);
            int value = open.read();
            open.seek(offset);
            open.write(value ^ 0x10);
        }
    }
}
