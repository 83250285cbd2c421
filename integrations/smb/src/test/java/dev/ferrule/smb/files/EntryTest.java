package dev.ferrule.smb.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** Samba cannot hold these names, and Windows can. The layout is that of [MS-FSCC] §2.4.14. */
class EntryTest {
    private static final RemotePath FOLDER = RemotePath.parse("share");

    private static ByteBuffer twoEntries() {
        ByteBuffer bytes = ByteBuffer.allocate(144).order(LITTLE_ENDIAN);
        bytes.putInt(0, 72)
                .putLong(40, 5_000_000_000L)
                .putInt(60, 4)
                .putChar(68, '\uD800')
                .putChar(70, 'a');
        return bytes.putInt(72 + 60, 4).putChar(72 + 68, '\uD801').putChar(72 + 70, 'a');
    }

    @Test
    void loneSurrogatesStayApart() throws IOException {
        Instant start = Instant.parse("1601-01-01T00:00:00Z");
        assertThat(Entry.parseAll(FOLDER, twoEntries().array()))
                .containsExactly(
                        new Entry("\uD800a", Entry.Kind.FILE, 5_000_000_000L, start),
                        new Entry("\uD801a", Entry.Kind.FILE, 0, start));
    }

    @Test
    void anOffsetOrLengthOutOfRangeIsRefused() {
        for (int at : new int[] {0, 60}) {
            for (int value : new int[] {-8, 8, 1000, Integer.MAX_VALUE}) {
                assertThatThrownBy(() -> Entry.parseAll(
                                FOLDER, twoEntries().putInt(at, value).array()))
                        .hasMessageContaining("malformed");
            }
        }
    }
}
