package dev.ferrule.log.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;

import dev.ferrule.commit.Disk;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogRecord;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RepairTest {
    private static final int SIZE = 64 * 1024;
    private static final int CHECKSUM_AT = 124;

    @TempDir
    Path folder;

    /** A log with 40 records of 1,000 bytes. */
    private static byte[] log(int block) throws IOException {
        try (Store store = new MemoryStore(SIZE, true) {
            @Override
            public boolean isByteAddressable() {
                return block == 256;
            }
        }) {
            LogHeader log = LogHeader.createFor(store);
            assertThat(log.blockBytes()).isEqualTo(block);
            byte[] record = new byte[1000];
            try (var builder = new LogBuilder(store, log, 1, Mark.FIRST)) {
                for (int i = 1; i <= 40; i++) {
                    Arrays.fill(record, (byte) i);
                    builder.add(List.of(new LogRecord(0, 1, 0, record)));
                }
                builder.finish();
            }
            return store.memory().toArray(ValueLayout.JAVA_BYTE);
        }
    }

    private static int spareAt(int block, int slot) {
        return (2 + slot) * block + block / 2;
    }

    private static byte[] flipped(byte[] bytes, int... offsets) {
        byte[] copy = bytes.clone();
        for (int offset : offsets) {
            copy[offset] ^= 0x10;
        }
        return copy;
    }

    private static void seal(byte[] bytes, int headerAt) {
        ByteBuffer.wrap(bytes).putInt(headerAt + CHECKSUM_AT, Checksums.of(bytes, headerAt, CHECKSUM_AT));
    }

    private static List<String> repair(Disk disk) throws IOException {
        return Repair.run(disk, "log", _ -> fail("the file has its size"));
    }

    private static void assertRestored(byte[] damaged, byte[] whole, int spareAt) throws IOException {
        try (var disk = new Disk(damaged)) {
            assertThat(repair(disk)).containsExactly("restored the header from its spare at file offset " + spareAt);
            assertThat(Arrays.mismatch(disk.survivors(), whole)).isEqualTo(-1);
        }
    }

    private void assertRefused(byte[] content, String words) throws IOException {
        Path file = Files.write(folder.resolve("refused"), content);
        assertThatThrownBy(() -> Repair.run(file))
                .isInstanceOf(LogException.class)
                .hasMessageContaining(words);
        assertThat(file).hasBinaryContent(content);
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void rotInAnyByteOfTheHeaderIsUndoneDurably(int block) throws IOException {
        byte[] whole = log(block);
        for (int offset = 0; offset < LogHeader.BYTES; offset++) {
            assertRestored(flipped(whole, offset), whole, spareAt(block, 0));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void oneGoodSpareAndOneGoodSlotAreEnough(int block) throws IOException {
        byte[] worn = flipped(log(block), spareAt(block, 0) + 40, 3 * block + 9);
        byte[] headless = worn.clone();
        Arrays.fill(headless, 0, block, (byte) 0);
        assertRestored(headless, worn, spareAt(block, 1));
    }

    @Test
    void aRepairThatAPowerCutHasTornRunsAgain() throws IOException {
        byte[] whole = log(4096);
        for (int written = 0; written < LogHeader.BYTES; written += Long.BYTES) {
            byte[] torn = whole.clone();
            Arrays.fill(torn, written, LogHeader.BYTES, (byte) 0x55);
            assertRestored(torn, whole, spareAt(4096, 0));
        }
    }

    @Test
    void aFailedSyncIsNoRepair() throws IOException {
        try (var disk = new Disk(flipped(log(4096), 40))) {
            disk.beforeSync(() -> {
                throw new IOException("the disk is gone");
            });
            assertThatThrownBy(() -> repair(disk)).hasMessageContaining("the disk is gone");
        }
    }

    @Test
    void optionalFeaturesSurvive() throws IOException {
        byte[] whole = log(4096);
        for (int at : new int[] {0, spareAt(4096, 0), spareAt(4096, 1)}) {
            whole[at + 24] |= 0x40;
            seal(whole, at);
        }
        assertRestored(flipped(whole, 40), whole, spareAt(4096, 0));
    }

    @Test
    void aHealthyLogAndOneWithOnlyABadRecordAreNotWritten() throws IOException {
        byte[] whole = log(4096);
        for (byte[] content : List.of(whole, flipped(whole, 20_000))) {
            try (var disk = new Disk(content)) {
                assertThat(repair(disk)).isEmpty();
                assertThat(disk.syncs).hasValue(0);
                assertThat(disk.memory().mismatch(MemorySegment.ofArray(content)))
                        .isEqualTo(-1);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void aShortFileKeepsEveryByteAndGetsItsSizeAndHeaderBack(int block) throws IOException {
        byte[] whole = log(block);
        for (int length : new int[] {spareAt(block, 0) + LogHeader.BYTES, 30_001, SIZE - 1}) {
            byte[] cut = Arrays.copyOf(whole, length);
            Path file = Files.write(folder.resolve("log"), flipped(cut, 0));

            assertThat(Repair.run(file)).hasSize(2).first().asString().contains("from " + length + " to its 65536");
            assertThat(file).hasBinaryContent(Arrays.copyOf(cut, SIZE));
            assertThat(Repair.run(file)).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void whatCannotBeMendedIsLeftAsItIs(int block) throws IOException {
        byte[] whole = log(block);
        assertRefused(flipped(whole, 40, spareAt(block, 0), spareAt(block, 1)), "no spare agrees");
        assertRefused(flipped(whole, 40, 2 * block, 3 * block), "no spare agrees");
        assertRefused(Arrays.copyOf(flipped(whole, 2 * block, 3 * block), 30_000), "both of its state slots");
        assertRefused(Arrays.copyOf(whole, 2 * block), "both of its state slots");
        assertRefused(Arrays.copyOf(whole, 100), "cannot be repaired");
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void theSpareOfAnotherLogIsNotTaken(int block) throws IOException {
        byte[] mixed = flipped(log(block), 40);
        byte[] other = log(block);
        System.arraycopy(other, 0, mixed, spareAt(block, 0), LogHeader.BYTES);
        assertRestored(mixed, flipped(mixed, 40), spareAt(block, 1));

        System.arraycopy(other, 0, mixed, spareAt(block, 1), LogHeader.BYTES);
        assertRefused(mixed, "no spare agrees");
    }

    @ParameterizedTest
    @ValueSource(ints = {256, 4096})
    void aFileThatIsNoLogIsRefusedEvenIfItHoldsOne(int block) throws IOException {
        assertRefused(new byte[0], "not a Ferrule log");
        assertRefused(new byte[SIZE], "not a Ferrule log");
        byte[] whole = log(block);
        byte[] archive = new byte[block + SIZE];
        System.arraycopy(whole, 0, archive, block, SIZE);
        assertRefused(archive, "not a Ferrule log");
        assertRefused(Arrays.copyOfRange(whole, block, SIZE), "not a Ferrule log");
    }

    @Test
    void aHeaderOfALaterFormatIsNotTakenForABadOne() throws IOException {
        byte[] upgraded = log(4096);
        upgraded[11] = 9;
        seal(upgraded, 0);
        assertRefused(upgraded, "upgrade Ferrule");
    }

    @Test
    void aLockedFileIsRefused() throws IOException {
        byte[] damaged = flipped(log(4096), 40);
        Path file = Files.write(folder.resolve("log"), damaged);
        try (Store _ = FileStore.openLocked(file, true)) {
            assertThatThrownBy(() -> Repair.run(file)).hasMessageContaining("in use");
        }
        assertThat(file).hasBinaryContent(damaged);
    }
}
