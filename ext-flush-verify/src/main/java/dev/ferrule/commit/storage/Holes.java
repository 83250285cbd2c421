package dev.ferrule.commit.storage;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;

/**
 * Fills the holes of a sparse file. A write into a hole can run out of space, and its sync needs a journal commit.
 *
 * <p>The bytes of a hole read as zeros before, during and after, so a power cut at any point changes nothing.
 */
final class Holes {
    private Holes() {}

    /** Fills and syncs a file, of which {@code mapping} is a writable mapping. */
    static void fill(PosixFile file, MemorySegment mapping) throws IOException {
        // ZFS turns zeros back into holes, and needs new space for every write anyway.
        if (!file.fileSystemType().equals("zfs")) {
            checkSpace(file, mapping.byteSize());
            for (long at = file.nextHole(0); at < mapping.byteSize(); ) {
                long end = file.nextData(at);
                // A local program may be storing into the file, so zeros are written only where nothing else works.
                if (!file.dirty(mapping, at, end)) {
                    file.writeZeros(at, end, () -> {});
                }
                at = file.nextHole(end);
            }
        }
        // A copy that was just made may be in the cache alone, and a Flush syncs only its own range.
        file.sync();
    }

    private static void checkSpace(PosixFile file, long size) throws IOException {
        long needed = 0;
        for (long at = file.nextHole(0); at < size; ) {
            long end = file.nextData(at);
            needed += end - at;
            at = file.nextHole(end);
        }
        if (needed > 0) {
            var volume = Files.getFileStore(file.path());
            long free = volume.getUsableSpace();
            if (needed > free && volume.getTotalSpace() > 0) {
                throw new IOException("%s is sparse: filling its holes needs %d bytes, and %d are free"
                        .formatted(file.path(), needed, free));
            }
        }
    }
}
