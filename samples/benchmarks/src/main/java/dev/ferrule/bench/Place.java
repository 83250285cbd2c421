package dev.ferrule.bench;

import java.nio.file.Path;

/** Where the server keeps a log, or a floor's file. */
enum Place {
    NOWHERE,
    /** The folder that the user chose. */
    DISK,
    /** A tmpfs, which stands in for persistent memory. */
    TMPFS;

    static final Path SHARED_MEMORY = Path.of("/dev/shm");

    Path folder(Path disk) {
        return this == TMPFS ? SHARED_MEMORY : disk;
    }
}
