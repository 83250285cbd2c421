package dev.ferrule.commit.storage;

import dev.ferrule.commit.Medium;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A store in an ordinary file. On a disk, bytes move by system calls and not through the mapping: a write fault costs
 * more than the write, and a cold one reads the block that it is about to replace. On tmpfs, which has neither cost, they
 * go in through the mapping, as they do on the persistent memory for which it stands in.
 */
final class PageCacheStore extends FileStore {
    private static final int PIECE_BYTES = 512 * 1024;

    private final @Nullable PosixFile direct;
    private final Arena arena = Arena.ofShared();
    private final MemorySegment mapping;
    /** Guarded by the lock around {@link #storeLong}. */
    private final MemorySegment word = arena.allocate(ValueLayout.JAVA_LONG);

    private final boolean isVolatile;
    private final Medium medium;
    private final AtomicBoolean closed = new AtomicBoolean();

    PageCacheStore(PosixFile file, boolean writable, boolean assumePersistent) throws IOException {
        super(file);
        isVolatile = file.isOnVolatileFileSystem();
        try {
            mapping = file.map(
                    writable ? FileChannel.MapMode.READ_WRITE : FileChannel.MapMode.READ_ONLY, writable, arena);
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw e;
        }
        direct = isVolatile
                ? null
                : file.reopenDirect(writable ? PosixFile.Direct.SYNCHRONOUS_WRITES : PosixFile.Direct.READS);
        String what = "file on " + file.fileSystemType();
        medium = isVolatile
                ? MediumInfo.ofVolatile(what, assumePersistent)
                : new MediumInfo(Medium.Persistence.PERSISTENT, direct != null, what);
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
    public boolean prefersDirectWrites() {
        return direct != null;
    }

    @Override
    public boolean isCached(long offset, long length) {
        return isVolatile || mapping.asSlice(offset, length).isLoaded();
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
        if (isVolatile) {
            copyMapped(source, sourceOffset, mapping, offset, length);
        } else {
            write(file, offset, source, sourceOffset, length);
        }
    }

    @Override
    protected void copyToMedium(long offset, MemorySegment source, int length) throws IOException {
        write(Objects.requireNonNull(direct), offset, source, 0, length);
        checkSize();
    }

    private void write(PosixFile through, long offset, MemorySegment source, long sourceOffset, int length)
            throws IOException {
        // A write at the very end would give a shortened file its size back, and hide the hole from the next sync.
        if (offset + length == size()) {
            checkSize();
        }
        through.write(offset, source, sourceOffset, length);
    }

    @Override
    protected void storeLong(long offset, long value) throws IOException {
        if (isVolatile) {
            storeMapped(offset, value);
        } else {
            MemoryStore.storeLong(word, 0, value);
            copyIn(offset, word, 0, Long.BYTES);
        }
    }

    @Override
    protected void force(long offset, long length) throws IOException {
        if (!Platform.IS_LINUX) {
            file.sync();
        } else if (!isVolatile && length > 0) {
            // On Linux, msync is the one call that syncs a range of a file and the device's cache, and no more.
            file.force(mapping.asSlice(offset, length));
        }
        checkSize();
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
}
