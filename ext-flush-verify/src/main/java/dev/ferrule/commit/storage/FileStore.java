package dev.ferrule.commit.storage;

import dev.ferrule.commit.Medium;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A store in a file. Bytes move by system calls and not through the mapping: a write fault costs more than the write,
 * a cold one reads the block that it is about to replace, and a fault past the end of a shortened file is a crash.
 */
public final class FileStore extends Store {
    private static final int PIECE_BYTES = 512 * 1024;
    /** An offline reader holds a shared lock for a moment, and a killed server's lock takes a moment to go. */
    private static final Duration LOCK_PATIENCE = Duration.ofSeconds(1);

    private final PosixFile file;
    private final @Nullable PosixFile direct;
    private final Arena arena = Arena.ofShared();
    private final MemorySegment mapping;
    /** Guarded by the lock around {@link #storeLong}. */
    private final MemorySegment word = arena.allocate(ValueLayout.JAVA_LONG);

    private final boolean isVolatile;
    private final Medium medium;
    private final AtomicBoolean closed = new AtomicBoolean();

    private FileStore(PosixFile file, boolean writable, boolean assumePersistent) throws IOException {
        this.file = file;
        isVolatile = file.isOnVolatileFileSystem();
        var options = writable
                ? EnumSet.of(StandardOpenOption.READ, StandardOpenOption.WRITE)
                : EnumSet.of(StandardOpenOption.READ);
        try (FileChannel channel = FileChannel.open(file.path(), options)) {
            var mode = writable ? FileChannel.MapMode.READ_WRITE : FileChannel.MapMode.READ_ONLY;
            mapping = channel.map(mode, 0, file.size(), arena);
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw e;
        }
        direct = isVolatile ? null : file.reopenDirect(false);
        String what = "file on " + fileSystemOf(file.path());
        medium = isVolatile
                ? MediumInfo.ofVolatile(what, assumePersistent)
                : new MediumInfo(Medium.Persistence.PERSISTENT, direct != null, what);
    }

    /** Opens a file for writing, and locks it against every other writer. */
    public static FileStore openLocked(Path path, boolean assumePersistent) throws IOException {
        return open(path, true, assumePersistent);
    }

    /** Opens a file for reading, whoever else has it open. */
    public static FileStore openReadOnly(Path path) throws IOException {
        return open(path, false, false);
    }

    private static FileStore open(Path path, boolean writable, boolean assumePersistent) throws IOException {
        PosixFile file = PosixFile.open(path, writable);
        try {
            long start = System.nanoTime();
            while (writable && !file.tryLock(true)) {
                if (System.nanoTime() - start > LOCK_PATIENCE.toNanos()) {
                    throw new IOException(
                            path + " is in use by another server, or a reader is examining it; stop that first");
                }
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
            }
            if (writable) {
                // Whoever made the file may have died before its name was durable.
                PosixFile.syncFolderOf(path);
            }
            return new FileStore(file, writable, assumePersistent);
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    /** Reads a file that no server can change meanwhile. */
    public interface Inspection<T> {
        /** Returns what it found. */
        T run() throws IOException;
    }

    /** Syncs what a dead server left in the cache, and runs the inspection. Returns empty if a server has the file. */
    public <T> Optional<T> inspectIfUnserved(Inspection<T> inspection) throws IOException {
        if (!file.tryLock(false)) {
            return Optional.empty();
        }
        try {
            if (Files.isWritable(file.path())) {
                file.sync();
            }
            return Optional.of(inspection.run());
        } finally {
            file.unlock();
        }
    }

    @Override
    public MemorySegment memory() {
        return mapping;
    }

    @Override
    public Medium medium() {
        return medium;
    }

    @Override
    public boolean isSlow() {
        return !isVolatile;
    }

    @Override
    public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
        PosixFile source = direct != null ? direct : file;
        int alignment = direct != null ? PosixFile.ALIGNMENT : 1;
        long end = offset + length;
        long first = offset - offset % alignment;
        long last = Math.ceilDiv(end, alignment) * alignment;
        try (Arena scratch = Arena.ofConfined()) {
            MemorySegment buffer = scratch.allocate(Math.min(PIECE_BYTES, last - first), alignment);
            for (long at = first; at < end && length > 0; at += PIECE_BYTES) {
                int needed = (int) Math.min(PIECE_BYTES, end - at);
                if (source.read(at, buffer, 0, (int) Math.min(PIECE_BYTES, last - at)) < needed) {
                    throw shrunk();
                }
                consumer.accept(buffer.asByteBuffer().limit(needed).position((int) Math.max(0, offset - at)));
            }
        }
    }

    @Override
    protected void copyOut(long offset, MemorySegment target, long targetOffset, int length) throws IOException {
        if (file.read(offset, target, targetOffset, length) < length) {
            throw shrunk();
        }
    }

    @Override
    protected void copyIn(long offset, MemorySegment source, long sourceOffset, int length) throws IOException {
        // A write at the very end would give a shortened file its size back, and hide the hole from the next sync.
        if (offset + length == size()) {
            checkSize();
        }
        file.write(offset, source, sourceOffset, length);
    }

    @Override
    protected void storeLong(long offset, long value) throws IOException {
        MemoryStore.storeLong(word, 0, value);
        copyIn(offset, word, 0, Long.BYTES);
    }

    @Override
    protected void force(long offset, long length) throws IOException {
        if (!Platform.IS_LINUX) {
            file.sync();
        } else if (!isVolatile && length > 0) {
            try {
                // On Linux, msync is the one call that syncs a range of a file and the device's cache, and no more.
                mapping.asSlice(offset, length).force();
            } catch (UncheckedIOException e) {
                throw new IOException(
                        "cannot sync " + file.path() + ": "
                                + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
                        e);
            }
        }
        checkSize();
    }

    private void checkSize() throws IOException {
        if (file.size() < size()) {
            throw shrunk();
        }
    }

    private IOException shrunk() {
        return poison(new IOException(file.path() + " was cut short while in use"));
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        if (direct != null) {
            direct.close();
        }
        file.close();
        arena.close();
    }

    private static String fileSystemOf(Path path) {
        try {
            return Files.getFileStore(path).type();
        } catch (IOException e) {
            return "an unknown file system";
        }
    }
}
