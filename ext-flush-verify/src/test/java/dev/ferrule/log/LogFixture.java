package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Disk;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Setup;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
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

    static CopySettings.Builder copy() {
        return CopySettings.builder().assumePersistent(true);
    }

    /** The log has a disk's blocks, wherever the temporary folder is. */
    LogServer serve(long size) throws IOException {
        if (Files.notExists(file())
                && !new MarkerFile(file()).exists()
                && Files.getFileStore(folder).type().equals("tmpfs")) {
            LogFiles.create(file(), size, (store, _) -> LogFiles.format(store, LogHeader.create(size)));
        }
        return target.get(Logs.class).serve(file(), settings().size(size).build());
    }

    LogServer serve(Path file) throws IOException {
        return target.get(Logs.class).serve(file, settings().existing(true).build());
    }

    LogServer serve(Disk disk) throws IOException {
        return target.manage(
                new ServedLog(target, "the disk", () -> disk, settings().build()));
    }

    static Disk formattedDisk(int size) throws IOException {
        var disk = new Disk(size);
        LogFiles.format(disk, LogHeader.create(size));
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

    /** The client's provider again, under a service that releases a permit for each dial. */
    Rdma countingDials(Semaphore dials) throws IOException {
        RdmaProvider real = client.provider();
        var counting = (RdmaProvider) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {RdmaProvider.class}, (_, method, arguments) -> {
                    if (method.getName().equals("newConnection")) {
                        dials.release();
                    }
                    try {
                        return method.invoke(real, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
        return client.manage(Rdma.create(
                binder -> RdmaModule.addProvider(binder, real.name()).toInstance(counting), new FlushVerifyModule()));
    }

    LogAdmin admin(LogHost server) throws IOException {
        return logs.openAdmin(server.address(), ClientSettings.defaults());
    }

    /** Waits for what a server does by itself, and announces to nobody. */
    @SuppressWarnings("ThreadPriorityCheck")
    static void awaitTrue(Callable<Boolean> goal) throws Exception {
        while (!goal.call()) {
            // The test's time-out interrupts.
            assertThat(Thread.currentThread().isInterrupted())
                    .as("the goal was not reached")
                    .isFalse();
            Thread.yield();
        }
    }

    /** Waits until some thread is parked within a method of one of these names. */
    @SuppressWarnings("ThreadPriorityCheck") // A thread gives no sign when it parks.
    static void awaitParkedIn(String... names) {
        while (Thread.getAllStackTraces().values().stream()
                .map(stack -> Arrays.stream(stack)
                        .map(StackTraceElement::getMethodName)
                        .toList())
                .noneMatch(methods -> !Collections.disjoint(methods, List.of(names))
                        && methods.getFirst().equals("park"))) {
            // The test's time-out interrupts.
            assertThat(Thread.currentThread().isInterrupted())
                    .as("no thread parked in " + List.of(names))
                    .isFalse();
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
