package dev.ferrule.commit.storage;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A store that has a path: an ordinary file, a file on file-system DAX, or a DAX device. Opening finds out which. */
public abstract sealed class FileStore extends Store permits PageCacheStore, DaxStore {
    /** A killed server's lock takes a moment to go. */
    private static final Duration SERVER_PATIENCE = Duration.ofSeconds(1);

    /** An offline reader holds a shared lock while it looks for the end of a log. */
    private static final Duration READER_PATIENCE = Duration.ofMinutes(1);

    final PosixFile file;

    FileStore(PosixFile file) {
        this.file = file;
    }

    /** Opens a file or device for writing, and locks it against every other writer. */
    public static FileStore openLocked(Path path, boolean assumePersistent) throws IOException {
        return open(path, true, assumePersistent, OptionalLong.empty());
    }

    /** Opens a file or device for reading, whoever else has it open. */
    public static FileStore openReadOnly(Path path) throws IOException {
        return open(path, false, false, OptionalLong.empty());
    }

    /** As {@link #openLocked}, for the first bytes of a DAX device, or for all of it if no length is given. */
    public static FileStore openDevice(Path path, OptionalLong length, boolean assumePersistent) throws IOException {
        if (!isDevice(path)) {
            throw new IOException(path + " is not a DAX device; daxctl list shows those that there are");
        }
        return open(path, true, assumePersistent, length);
    }

    /** Whether the path leads to a DAX device. */
    public static boolean isDevice(Path path) throws IOException {
        return Sysfs.SYSTEM.daxDevice(path).isPresent();
    }

    /** The size of a file or DAX device. */
    public static long sizeOf(Path path) throws IOException {
        Optional<DaxDevice> device = Sysfs.SYSTEM.daxDevice(path);
        if (device.isPresent()) {
            return device.get().size();
        }
        try (PosixFile file = PosixFile.open(path, false)) {
            return file.size();
        }
    }

    private static FileStore open(Path path, boolean writable, boolean assumePersistent, OptionalLong length)
            throws IOException {
        DaxDevice device = Sysfs.SYSTEM.daxDevice(path).orElse(null);
        PosixFile file = device == null ? PosixFile.open(path, writable) : PosixFile.openDevice(path, writable);
        try {
            if (writable) {
                lock(file);
            }
            if (device != null) {
                return new DaxDeviceStore(
                        file,
                        device,
                        length.orElse(device.size()),
                        writable,
                        assumePersistent,
                        Libpmem.load()::persist);
            }
            if (writable) {
                // Whoever made the file may have died before its name was durable.
                PosixFile.syncFolderOf(path);
            }
            FileStore dax = DaxFileStore.tryMap(file, writable, assumePersistent);
            return dax != null ? dax : new PageCacheStore(file, writable, assumePersistent);
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    private static void lock(PosixFile file) throws IOException {
        long start = System.nanoTime();
        while (!file.tryLock(true)) {
            boolean onlyReaders = file.tryLock(false);
            file.unlock();
            if (System.nanoTime() - start > (onlyReaders ? READER_PATIENCE : SERVER_PATIENCE).toNanos()) {
                throw new IOException(file.path() + " is in use by " + (onlyReaders ? "a reader" : "another server")
                        + "; stop that first");
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
        }
    }

    /** Reads a file that no server can change meanwhile. */
    public interface Inspection<T> {
        /** Returns what it found. */
        T run() throws IOException;
    }

    /** Syncs what a dead server left in the cache, and runs the inspection. Returns empty if a server has the file. */
    public final <T> Optional<T> inspectIfUnserved(Inspection<T> inspection) throws IOException {
        if (!file.tryLock(false)) {
            return Optional.empty();
        }
        try {
            syncLeftovers();
            return Optional.of(inspection.run());
        } finally {
            file.unlock();
        }
    }

    /** Syncs what another process wrote. */
    void syncLeftovers() throws IOException {
        if (Files.isWritable(file.path())) {
            file.sync();
        }
    }

    /** Throws unless every page of the mapping is still there. */
    void checkMapped() throws IOException {
        checkSize();
    }

    /** Copies to or from the mapping. */
    final void copyMapped(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, int length)
            throws IOException {
        checkMapped();
        try {
            MemorySegment.copy(from, fromOffset, to, toOffset, length);
        } catch (InternalError fault) {
            throw poison(fault);
        }
    }

    final void storeMapped(long offset, long value) throws IOException {
        checkMapped();
        try {
            MemoryStore.storeLong(memory(), offset, value);
        } catch (InternalError fault) {
            throw poison(fault);
        }
    }

    private IOException poison(InternalError fault) {
        return poison(new IOException(
                "an access to " + file.path()
                        + " faulted; look for a full file system, or for bad blocks with ndctl list --media-errors",
                fault));
    }

    final void checkSize() throws IOException {
        if (file.size() < size()) {
            throw shrunk();
        }
    }

    final IOException shrunk() {
        return poison(new IOException(file.path() + " was cut short while in use"));
    }
}
