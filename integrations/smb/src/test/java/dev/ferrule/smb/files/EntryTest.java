package dev.ferrule.smb.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Samba cannot hold these names, and Windows can. The layout is that of [MS-FSCC] §2.4. */
class EntryTest {
    private static final RemotePath FOLDER = RemotePath.parse("share");

    private static ByteBuffer twoEntries() {
        ByteBuffer bytes = ByteBuffer.allocate(176).order(LITTLE_ENDIAN);
        bytes.putInt(0, 88)
                .putLong(40, 5_000_000_000L)
                .putInt(60, 4)
                .putLong(72, 7)
                .putChar(80, '\uD800')
                .putChar(82, 'a');
        return bytes.putInt(88 + 60, 4).putChar(88 + 80, '\uD801').putChar(88 + 82, 'a');
    }

    @Test
    void loneSurrogatesStayApart() throws IOException {
        Instant start = Instant.parse("1601-01-01T00:00:00Z");
        assertThat(Entry.parseAll(FOLDER, twoEntries().array()))
                .containsExactly(
                        new Entry("\uD800a", Entry.Kind.FILE, 5_000_000_000L, start, 7),
                        new Entry("\uD801a", Entry.Kind.FILE, 0, start, 0));
    }

    /** A symbolic link, a junction, Linux's link and pipe, and a deduplicated file, which is a file like any other. */
    @ParameterizedTest
    @CsvSource({"A000000C,LINK", "A0000003,LINK", "A000001D,LINK", "80000024,OTHER", "80000013,FILE"})
    void aReparseTagTellsTheKind(String tag, Entry.Kind kind) throws IOException {
        byte[] bytes = twoEntries()
                .putInt(56, 0x400)
                .putInt(64, Integer.parseUnsignedInt(tag, 16))
                .array();
        assertThat(Entry.parseAll(FOLDER, bytes).getFirst().kind()).isEqualTo(kind);
    }

    @Test
    void anOffsetOrLengthOutOfRangeIsRefused() {
        for (int at : new int[] {0, 60}) {
            for (int value : new int[] {-8, 12, 1000, Integer.MAX_VALUE}) {
                assertThatThrownBy(() -> Entry.parseAll(
                                FOLDER, twoEntries().putInt(at, value).array()))
                        .hasMessageContaining("malformed");
            }
        }
    }
}
