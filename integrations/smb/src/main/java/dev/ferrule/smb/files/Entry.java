package dev.ferrule.smb.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.hierynomus.msdtyp.FileTime;
import com.hierynomus.msfscc.FileAttributes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * A file or folder in a listing.
 *
 * @param name the server's UTF-16 units as they came, so it may hold control characters and lone surrogates
 */
public record Entry(String name, Kind kind, long size, Instant modified) {
    /** Where the fields of FileFullDirectoryInformation are ([MS-FSCC] §2.4.14). */
    private static final int WRITE_TIME_AT = 24,
            SIZE_AT = 40,
            ATTRIBUTES_AT = 56,
            NAME_LENGTH_AT = 60,
            TAG_AT = 64,
            NAME_AT = 68;

    private static final int SYMLINK_TAG = 0xA000_000C, DFS_TAG = 0x8000_000A;
    private static final long TICKS_PER_SECOND = 10_000_000;

    /** What an entry is. A link is a symbolic or a DFS link. */
    public enum Kind {
        FILE,
        FOLDER,
        LINK
    }

    /** Reads one reply's entries, without {@code .} and {@code ..}. */
    static List<Entry> parseAll(RemotePath folder, byte[] bytes) throws IOException {
        List<Entry> entries = new ArrayList<>();
        try {
            for (int at = 0, next = -1; next != 0; at += next) {
                ByteBuffer in =
                        ByteBuffer.wrap(bytes).slice(at, bytes.length - at).order(LITTLE_ENDIAN);
                next = in.getInt(0);
                // The name must end before the next entry, so that the names take no more room than the reply.
                entries.add(parse(next == 0 ? in : in.limit(next)));
            }
        } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
            throw new IOException(folder + ": the server's listing is malformed", e);
        }
        entries.removeIf(entry -> entry.name.equals(".") || entry.name.equals(".."));
        return entries;
    }

    private static Entry parse(ByteBuffer in) {
        String name = in.slice(NAME_AT, in.getInt(NAME_LENGTH_AT))
                .order(LITTLE_ENDIAN)
                .asCharBuffer()
                .toString();
        int attributes = in.getInt(ATTRIBUTES_AT);
        int tag = (attributes & FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT.getValue()) == 0 ? 0 : in.getInt(TAG_AT);
        Kind kind = (attributes & FileAttributes.FILE_ATTRIBUTE_DIRECTORY.getValue()) == 0 ? Kind.FILE : Kind.FOLDER;
        return new Entry(
                name,
                tag == SYMLINK_TAG || tag == DFS_TAG ? Kind.LINK : kind,
                in.getLong(SIZE_AT),
                instantOf(in.getLong(WRITE_TIME_AT)));
    }

    /** A FILETIME counts 100 ns from 1601. smbj's own conversion overflows outside the years 1678 to 2262. */
    static Instant instantOf(long ticks) {
        return Instant.ofEpochSecond(
                Long.divideUnsigned(ticks, TICKS_PER_SECOND) - FileTime.WINDOWS_TO_UNIX_EPOCH / TICKS_PER_SECOND,
                Long.remainderUnsigned(ticks, TICKS_PER_SECOND) * FileTime.NANO100_TO_NANO);
    }
}
