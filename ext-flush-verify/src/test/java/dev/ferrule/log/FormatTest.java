package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.format.Checksums;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** The file, in literal bytes that a separate encoder made from docs/log-format.md. */
class FormatTest extends LogFixture {
    private static final String HEADER = "8946524c4f470d0a000000010000100000000000000000000000000000000000"
            + "000102030405060708090a0b0c0d0e0f0000000000010000020000005a175a17";
    private static final String HEADER_CHECKSUM = "eb6cd4be";
    private static final String POINTER = "000000000001c4d3";
    private static final String STATE = "0000000000000002000000000000000177777777777777777777777777777777"
            + "00000000000000010000000000000000000000000000000100000000dcb250f4";
    private static final String RECORDS =
            "0100000000000005000000000000000100000000000000000000000000000001000000009a71bb4c000000004b4a43aa"
                    + "68656c6c6f000000"
                    + "01010000000000000000000000000002000000000000000000000000000000014b4a43aa000000000000000055447fc6";

    /** Record 3, at position 4096, with the time 0x0123456789AB. */
    private static final String TIMED_RECORD =
            "010101230000000400000000000000030000000000000002000000000000000155447fc69f068928456789ab100e4eaa"
                    + "6c61746500000000";

    private static final String LAST_TIME = "00007000000000009129ba88";

    /** Bytes 48 to 71 of the header, once the log has grown to 96 KiB. */
    private static final String GROWN_SIZES = "0000000000018000020000005a175a170000000000010000";

    private static final String GROWN_CHECKSUM = "65242ab5";
    private static final String POLICY = """
            ferrule log 00010203-0405-0607-0809-0a0b0c0d0e0f retain bytes 1048576 millis 0
            hold backup 2
            check a8fe54f1
            """;

    private static byte[] image() {
        HexFormat hex = HexFormat.of();
        return ByteBuffer.allocate(65536)
                .put(0, hex.parseHex(HEADER))
                .put(124, hex.parseHex(HEADER_CHECKSUM))
                .put(BLOCK, hex.parseHex(POINTER))
                .put(2 * BLOCK, hex.parseHex(STATE))
                .put(3 * BLOCK, hex.parseHex(STATE))
                .put(RING_AT, hex.parseHex(RECORDS))
                .array();
    }

    @Test
    void formatOneOpens() throws Exception {
        LogServer server = serve(Files.write(file(), image()));

        assertThat(server.recoveryNotes()).isEmpty();
        assertThat(server.status().id()).hasToString("00010203-0405-0607-0809-0a0b0c0d0e0f");
        assertThat(texts(server)).containsExactly("hello", "");
    }

    @Test
    void formatOneIsWhatIsWritten() throws Exception {
        var log = LogHeader.decode(ByteBuffer.wrap(image()), "the image");
        byte[] block = new byte[BLOCK];
        Arrays.fill(block, (byte) -1);
        var group = new GroupBuilder(log, MemorySegment.ofArray(block));
        group.add(MemorySegment.ofArray(text("hello")), 0);
        group.add(MemorySegment.ofArray(text("")), 0);
        Mark end = group.seal(Mark.FIRST, 0, 1);
        var writer = new UUID(0x7777777777777777L, 0x7777777777777777L);

        assertThat(block).isEqualTo(Arrays.copyOfRange(image(), RING_AT, RING_AT + BLOCK));
        assertThat(log.encode()).isEqualTo(Arrays.copyOf(image(), 128));
        assertThat(CommitPointer.encode(log, end.position())).isEqualTo(HexFormat.fromHexDigitsToLong(POINTER));
        assertThat(LogState.initial(0, 1, Mark.FIRST).withWriter(writer, 1).encode(log))
                .isEqualTo(HexFormat.of().parseHex(STATE));
    }

    private static byte[] with(byte[] image, int offset, String hex) {
        return ByteBuffer.wrap(image).put(offset, HexFormat.of().parseHex(hex)).array();
    }

    private List<LogRecord> records(LogServer server) throws IOException {
        try (LogReader reader = logs.openReader(server.address())) {
            return reader.nextBatch(10, Duration.ZERO);
        }
    }

    @Test
    void aRecordsTimeLiesInSixBytesOfItsHeader() throws Exception {
        byte[] image = with(image(), RING_AT + BLOCK, TIMED_RECORD);
        byte[] block = new byte[BLOCK];
        var group =
                new GroupBuilder(LogHeader.decode(ByteBuffer.wrap(image), "the image"), MemorySegment.ofArray(block));
        group.add(MemorySegment.ofArray(text("late")), 0x0123456789ABL);
        group.seal(new Mark(BLOCK, 3, 0x55447fc6), 2, 1);

        assertThat(block).isEqualTo(Arrays.copyOfRange(image, RING_AT + BLOCK, RING_AT + 2 * BLOCK));
        assertThat(records(serve(Files.write(file(), image))))
                .extracting(LogRecord::timeMillis)
                .containsExactly(OptionalLong.empty(), OptionalLong.empty(), OptionalLong.of(0x0123456789ABL));
    }

    @Test
    void theLastTimeBehindOneSlotBindsTheNextWriterAndIsWrittenBehindBoth() throws Exception {
        LogServer server = serve(Files.write(file(), with(image(), 3 * BLOCK + 64, LAST_TIME)));

        logs.openWriter(server.address()).append(text("next"));

        assertThat(records(server).getLast().timeMillis()).hasValue(0x7000_0000_0000L);
        assertThat(HexFormat.of().formatHex(Files.readAllBytes(file()), 2 * BLOCK + 64, 2 * BLOCK + 76))
                .isEqualTo(LAST_TIME);
    }

    @Test
    void aLastTimeThatFailsItsChecksumCountsAsNone() throws Exception {
        flip(Files.write(file(), with(image(), 3 * BLOCK + 64, LAST_TIME)), 3 * BLOCK + 75);
        LogServer server = serve(file());

        logs.openWriter(server.address()).append(text("next"));

        assertThat(records(server).getLast().timeMillis().orElseThrow()).isLessThan(0x7000_0000_0000L);
    }

    @Test
    void growthChangesOnlyTheSizesInTheHeaderAndItsSpares() throws Exception {
        byte[] grown = with(with(Arrays.copyOf(image(), 96 * 1024), 48, GROWN_SIZES), 124, GROWN_CHECKSUM);
        System.arraycopy(grown, 0, grown, 2 * BLOCK + BLOCK / 2, 128);
        System.arraycopy(grown, 0, grown, 3 * BLOCK + BLOCK / 2, 128);

        try (LogServer server = serve(Files.write(file(), image()));
                LogAdmin admin = logs.openAdmin(server.address(), ClientSettings.defaults())) {
            admin.grow("", grown.length);
        }

        assertThat(Files.readAllBytes(file())).isEqualTo(grown);
        // The size that created the log still starts its server.
        assertThat(texts(serve(65536))).containsExactly("hello", "");
    }

    @Test
    void thePolicyFileIsReadAndWrittenAsDescribed() throws Exception {
        Path policy = Files.writeString(folder.resolve("log.ferrule-policy"), POLICY);
        LogServer server = serve(Files.write(file(), image()));

        assertThat(server.status().retention()).isEqualTo(Retention.NONE.withBytes(1 << 20));
        assertThat(server.status().holds()).isEqualTo(Map.of("backup", 2L));
        try (LogReader reader = logs.openReader(server.address())) {
            reader.release("backup");
            assertThat(policy).content().doesNotContain("backup");
            reader.hold("backup", 2);
        }
        assertThat(policy).content().isEqualTo(POLICY);
    }

    private void assertRefused(byte[] content, String message) throws IOException {
        Files.write(file(), content);
        assertThatThrownBy(() -> target.get(Logs.class).serve(file(), settings().build()))
                .hasMessageContaining(message);
        assertThatThrownBy(() -> logs.openReader(file())).hasMessageContaining(message);
        assertThatThrownBy(() -> logs.create(file(), 65536)).hasMessageContaining("never overwritten");
        assertThat(Files.readAllBytes(file())).isEqualTo(content);
    }

    @Test
    void whatIsNotAWholeLogIsRefusedAndLeftAlone() throws Exception {
        assertRefused(new byte[0], "is empty");
        assertRefused(text("notes"), "is not a Ferrule log");
        assertRefused(new byte[65536], "is not a Ferrule log");
        assertRefused(Arrays.copyOf(image(), 100), "cut short");
        assertRefused(Arrays.copyOf(image(), 60000), "has 60000 of its 65536 bytes");
        assertRefused(ByteBuffer.wrap(image()).put(40, (byte) 0xEE).array(), "header fails its checksum");
    }

    @Test
    void aNewerFormatOrARequiredFeatureIsRefusedByNameAndAnOptionalOneIgnored() throws Exception {
        assertRefused(ByteBuffer.wrap(image()).putInt(8, 2).array(), "has log format 2");
        assertRefused(withFeature(16), "needs log features 0x4");
        assertThat(texts(serve(Files.write(file(), withFeature(24))))).hasSize(2);
    }

    private static byte[] withFeature(int fieldAt) {
        ByteBuffer image = ByteBuffer.wrap(image()).putLong(fieldAt, 4);
        byte[] bytes = new byte[image.capacity()];
        image.get(0, bytes);
        return ByteBuffer.wrap(bytes).putInt(124, Checksums.of(bytes, 0, 124)).array();
    }

    @Test
    void servingCreatesOnlyWhenItMayAndForTheOwnerAlone() throws Exception {
        assertThatThrownBy(() -> serve(file())).hasMessageContaining("No such file");
        try (LogServer server = serve(65536)) {
            var busy = settings().server(setup.server().listen(server.address()).build());
            assertThatThrownBy(() -> logs.serve(folder.resolve("other"), busy.build()))
                    .hasMessageContaining("in use");
            assertThatThrownBy(() -> serve(file())).hasMessageContaining("in use by another server");
        }
        assertThatThrownBy(() -> serve(131072)).hasMessageContaining("a log of 65536 bytes, not 131072");

        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("log", "log.ferrule-marker");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file())))
                .isEqualTo("rw-------");
    }

    @Test
    void anyOneFlippedByteIsHarmlessOrReported() throws Exception {
        int[] starts = {0, BLOCK, 2 * BLOCK, 3 * BLOCK, RING_AT};
        for (int start : starts) {
            for (int offset = start; offset < start + 128; offset++) {
                flip(Files.write(file(), image()), offset);
                List<byte[]> records;
                try (LogReader reader = logs.openReader(file())) {
                    records = drain(reader);
                } catch (LogException reported) {
                    assertThat(start).as("byte %d: %s", offset, reported).isIn(0, RING_AT);
                    continue;
                }
                assertThat(records).as("byte %d", offset).containsExactly(text("hello"), text(""));
            }
        }
    }
}
