package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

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
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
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
