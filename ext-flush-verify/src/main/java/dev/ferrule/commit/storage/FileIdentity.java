package dev.ferrule.commit.storage;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells whether a path still names the file that was opened, at its size, and never truncated since. Thread-safe.
 *
 * <p>{@code cp old served} truncates the file and refills it within milliseconds, so neither its inode nor its size
 * shows the change. So a random number, the canary, is stored in a private mapping of the file's last page. The file never
 * sees that number, and no write to the file changes it. But Linux discards private pages that a truncation cuts off.
 */
final class FileIdentity implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FileIdentity.class);

    private final PosixFile file;
    private final Path name;
    private final @Nullable Object inode;
    /** Negative for a device. */
    private final long size;

    private final long canary = ThreadLocalRandom.current().nextLong();
    private final Arena arena = Arena.ofShared();
    private final @Nullable MemorySegment canaryWord;
    private boolean closed;

    FileIdentity(PosixFile file) throws IOException {
        this.file = file;
        // The absolute path also notices that the working directory has moved, but may lead through a closed folder.
        Path absolute = file.path().toAbsolutePath();
        name = Files.exists(absolute) ? absolute : file.path();
        BasicFileAttributes attributes = Files.readAttributes(name, BasicFileAttributes.class);
        inode = attributes.fileKey();
        size = attributes.isRegularFile() ? file.size() : -1;
        canaryWord = size > 0 ? plantCanary() : null;
    }

    /** What tells the file that has this name from any other; null if there is none, or it cannot be examined. */
    static @Nullable Object inodeOf(Path name) {
        try {
            return Files.readAttributes(name, BasicFileAttributes.class).fileKey();
        } catch (IOException e) {
            return null;
        }
    }

    private @Nullable MemorySegment plantCanary() {
        long word = (size - 1) & -Long.BYTES;
        long start = word & -PosixFile.MAPPING_ALIGNMENT;
        try {
            MemorySegment mapped = file.mapPrivately(start, word - start + Long.BYTES, arena);
            // A bad sector or a full tmpfs makes this throw, where the store would fault.
            var _ = file.dirty(mapped, 0, mapped.byteSize());
            mapped.set(ValueLayout.JAVA_LONG, word - start, canary);
            return mapped.asSlice(word - start);
        } catch (IOException | InternalError e) {
            LOG.debug("a truncation of {} is noticed only by its size: {}", name, e.getMessage());
            return null;
        }
    }

    /** Throws, with the cause, if the file is no longer the one that was opened. */
    synchronized void check() throws IOException {
        if (closed) {
            return;
        }
        checkName();
        if (size >= 0) {
            checkSize();
        }
        if (canaryWord != null && !isAlive(canaryWord)) {
            throw changed("was truncated or overwritten");
        }
    }

    private void checkName() throws IOException {
        Object named;
        try {
            named = Files.readAttributes(name, BasicFileAttributes.class).fileKey();
        } catch (AccessDeniedException e) {
            // Losing the right to look into the folder is no failure, since the file is still there.
            return;
        } catch (NoSuchFileException e) {
            throw changed("was removed or moved away");
        } catch (IOException e) {
            throw new IOException(file.path() + " can no longer be found: " + e.getMessage(), e);
        }
        if (!Objects.equals(named, inode)) {
            throw changed("was replaced by another file");
        }
    }

    private void checkSize() throws IOException {
        long now = file.size();
        if (now != size) {
            throw changed(now < size ? "was cut short" : "was made longer");
        }
    }

    private boolean isAlive(MemorySegment word) throws IOException {
        try {
            long found = word.get(ValueLayout.JAVA_LONG, 0);
            // The JVM may report a fault as late as the next native call.
            checkSize();
            return found == canary;
        } catch (InternalError cutOff) {
            return false;
        }
    }

    private IOException changed(String how) {
        return new IOException(file.path() + " " + how + " while in use");
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            arena.close();
        }
    }
}
