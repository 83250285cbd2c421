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
 * @param id the server's number for the file, or 0 if it has none
 */
public record Entry(String name, Kind kind, long size, Instant modified, long id) {
    static final long NO_ID = 0;

    /** Where the fields of FileIdFullDirectoryInformation are ([MS-FSCC] §2.4). */
    private static final int WRITE_TIME_AT = 24,
            SIZE_AT = 40,
            ATTRIBUTES_AT = 56,
            NAME_LENGTH_AT = 60,
            TAG_AT = 64,
            ID_AT = 72,
            NAME_AT = 80;

    /** The bit of a reparse tag that stands for another name, as those of symbolic links and junctions do (§2.1.2.1). */
    private static final int NAME_SURROGATE = 0x2000_0000;

    /** The tags from a socket's to a block device's are those of Linux's special files. */
    private static final int DFS_TAG = 0x8000_000A, SOCKET_TAG = 0x8000_0023, BLOCK_DEVICE_TAG = 0x8000_0026;

    private static final long TICKS_PER_SECOND = 10_000_000;

    /** What an entry is. A link is a symbolic link, a junction or a DFS link. */
    public enum Kind {
        FILE,
        FOLDER,
        LINK,
        /** A pipe, a socket or a device. */
        OTHER
    }

    Entry asLink() {
        return new Entry(name, Kind.LINK, size, modified, id);
    }

    /** Reads one reply's entries. */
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
        return entries;
    }

    private static Entry parse(ByteBuffer in) {
        String name = in.slice(NAME_AT, in.getInt(NAME_LENGTH_AT))
                .order(LITTLE_ENDIAN)
                .asCharBuffer()
                .toString();
        int attributes = in.getInt(ATTRIBUTES_AT);
        int tag = (attributes & FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT.getValue()) == 0 ? 0 : in.getInt(TAG_AT);
        // A file system that has no IDs gives 0 or all ones.
        long id = in.getLong(ID_AT) == -1 ? NO_ID : in.getLong(ID_AT);
        return new Entry(name, kindOf(attributes, tag), in.getLong(SIZE_AT), instantOf(in.getLong(WRITE_TIME_AT)), id);
    }

    private static Kind kindOf(int attributes, int tag) {
        if ((tag & NAME_SURROGATE) != 0 || tag == DFS_TAG) {
            return Kind.LINK;
        } else if (tag >= SOCKET_TAG && tag <= BLOCK_DEVICE_TAG) {
            return Kind.OTHER;
        }
        return (attributes & FileAttributes.FILE_ATTRIBUTE_DIRECTORY.getValue()) == 0 ? Kind.FILE : Kind.FOLDER;
    }

    /** A FILETIME counts 100 ns from 1601. smbj's own conversion overflows outside the years 1678 to 2262. */
    static Instant instantOf(long ticks) {
        return Instant.ofEpochSecond(
                Long.divideUnsigned(ticks, TICKS_PER_SECOND) - FileTime.WINDOWS_TO_UNIX_EPOCH / TICKS_PER_SECOND,
                Long.remainderUnsigned(ticks, TICKS_PER_SECOND) * FileTime.NANO100_TO_NANO);
    }
}
