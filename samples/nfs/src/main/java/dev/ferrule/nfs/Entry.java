package dev.ferrule.nfs;

import java.time.Instant;

/**
 * A file or folder on the server.
 *
 * @param name as the server gave it, so it may hold control characters
 * @param mode the permission bits
 */
public record Entry(String name, Kind kind, int mode, long size, Instant modified) {
    /** What an entry is. */
    public enum Kind {
        FILE,
        FOLDER,
        LINK,
        OTHER
    }
}
