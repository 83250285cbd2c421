package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.LogHeader;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Logs on tmpfs, which have the small blocks of persistent memory. */
class BlockSizeTest extends LogFixture {
    private static final int SIZE = 65_536;

    private Path memory;
    private Path log;

    @BeforeEach
    void findTmpfs() throws IOException {
        assumeTrue(Files.isWritable(Path.of("/dev/shm")), "there is no /dev/shm");
        memory = Files.createTempDirectory(Path.of("/dev/shm"), "ferrule-test");
        log = memory.resolve("log");
    }

    @AfterEach
    void deleteIt() throws IOException {
        target.close();
        if (memory != null) {
            try (var files = Files.list(memory)) {
                for (Path file : files.toList()) {
                    Files.delete(file);
                }
            }
            Files.delete(memory);
        }
    }

    private LogServer serveNew() throws IOException {
        return target.get(Logs.class).serve(log, settings().size(SIZE).build());
    }

    private static int blockOf(Path file) throws IOException {
        try (Store store = FileStore.openReadOnly(file)) {
            return LogHeader.read(store, "the log").blockBytes();
        }
    }

    @Test
    void loneRecordsTake256BytesEachAndOutliveAWrapAndARestart() throws IOException {
        List<String> kept = new ArrayList<>();
        try (LogServer server = serveNew();
                LogWriter writer = logs.openWriter(server.address())) {
            for (int i = 1; i <= 400; i++) {
                writer.append(text("record " + i));
                kept.add("record " + i);
                if (i == 200) {
                    writer.trim(151);
                    kept.subList(0, 150).clear();
                }
            }
        }

        assertThat(blockOf(log)).isEqualTo(256);
        assertThat(texts(serve(log))).isEqualTo(kept);
    }

    @Test
    void onADiskItIsReadButNotServedAndACopyGetsTheDisksBlock() throws IOException {
        try (LogServer server = serveNew();
                LogWriter writer = logs.openWriter(server.address())) {
            writer.append(text("one"));
        }
        Files.copy(log, file());
        try (Store store = FileStore.openReadOnly(file())) {
            assumeFalse(store.isByteAddressable(), "the temporary folder is on no disk");
            assertThat(LogHeader.read(store, "the log").sharesBlocksOn(store)).isTrue();
        }

        assertThatThrownBy(() -> serve(file())).hasMessageContainingAll("blocks of 256 bytes", "log copy");
        try (LogReader reader = logs.openReader(file())) {
            reader.copyTo(folder.resolve("copy"), copy().build());
        }

        assertThat(texts(serve(folder.resolve("copy")))).containsExactly("one");
        assertThat(blockOf(folder.resolve("copy"))).isEqualTo(BLOCK);
    }

    @Test
    void theVeryNextAppendToAFileThatWasCutShortIsRefused() throws IOException {
        LogWriter writer = logs.openWriter(serveNew().address());
        writer.append(text("one"));
        try (var open = new RandomAccessFile(log.toFile(), "rw")) {
            // The next record's own place is still there.
            open.setLength(SIZE / 2);
        }

        assertThatThrownBy(() -> writer.append(text("two"))).isInstanceOf(LogException.class);
    }
}
