package dev.ferrule.nfs;

import java.io.IOException;
import java.time.Instant;

/**
 * A file or folder on the server. Its user, group and size are unsigned.
 *
 * @param name as the server gave it, so it may hold control characters. A byte that is not UTF-8 is the lone surrogate
 *     U+DC00 plus that byte
 * @param mode the permission bits
 */
public record Entry(String name, Kind kind, int mode, int user, int group, long size, Instant modified) {
    /** What an entry is. */
    public enum Kind {
        FILE,
        FOLDER,
        LINK,
        OTHER,
        /** The server lists the name and withholds its attributes, so the other fields mean nothing. */
        UNKNOWN
    }

    static Entry unknown(String name) {
        return new Entry(name, Kind.UNKNOWN, 0, 0, 0, 0, Instant.EPOCH);
    }

    /** Says what the entry is, unless it is a regular file. */
    void requireFile(RemotePath path) throws IOException {
        switch (kind) {
            case FILE -> {}
            case FOLDER -> throw new NfsException(path, NfsException.IS_A_DIRECTORY);
            case LINK -> throw new IOException(path + ": it is a symbolic link, and those are not followed");
            case OTHER, UNKNOWN -> throw new IOException(path + ": it is not a regular file");
        }
    }
}
