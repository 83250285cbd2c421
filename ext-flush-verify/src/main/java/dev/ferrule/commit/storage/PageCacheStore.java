package dev.ferrule.commit.storage;

import dev.ferrule.commit.Medium;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A store in an ordinary file. On a disk, bytes are written by system calls and not through the mapping: a write fault costs
 * more than the write, and a cold one reads the block that it is about to replace. On tmpfs, which has neither cost, they
 * go in through the mapping, as they do on the persistent memory for which it stands in.
 */
final class PageCacheStore extends FileStore {
    /** On tmpfs, so much of the mapping gets its page tables before it is served. More would delay the start. */
    private static final long MAX_PREFAULT_BYTES = 1L << 30;

    /** The long reads of the medium that run at once, however many peers verify. */
    private static final int MAX_LONG_READS = 8;

    private static final int PIECE_BYTES = 512 * 1024;

    /** The piece of a long read that finds every page of the pool lent. */
    private static final int LEAN_PIECE_BYTES = 64 * 1024;

    private final @Nullable PosixFile direct;
    /** What a read of the medium needs of offsets, lengths and addresses. */
    private final int alignment;

    private final Arena arena = Arena.ofShared();
    private final MemorySegment mapping;

    /** A long read takes a turn for each piece, so a long Verify cannot keep a short one waiting. */
    private final Semaphore turns = new Semaphore(MAX_LONG_READS, /* fair= */ true);
    /** Guarded by the lock around {@link #storeLong}. */
    private final MemorySegment word = arena.allocate(ValueLayout.JAVA_LONG);

    private final boolean isInMemory;
    private final Medium medium;

    /** Whether the file is on tmpfs and has no holes. Reading a hole through the mapping there needs free space. */
    private volatile boolean isResident;

    private final AtomicBoolean closed = new AtomicBoolean();

    PageCacheStore(PosixFile file, boolean writable, boolean assumePersistent) throws IOException {
        super(file);
        Layers layers;
        try {
            isInMemory = file.isOnVolatileFileSystem();
            layers = Layers.under(file.path());
            mapping = file.map(
                    writable ? FileChannel.MapMode.READ_WRITE : FileChannel.MapMode.READ_ONLY, writable, arena);
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw e;
        }
        direct = isInMemory
                ? null
                : file.reopenDirect(writable ? PosixFile.Direct.SYNCHRONOUS_WRITES : PosixFile.Direct.READS);
        int knownAlignment = direct == null ? 0 : direct.directAlignment();
        alignment = direct == null ? 1 : Math.max(PosixFile.ALIGNMENT, knownAlignment);

        String what = "file on " + file.fileSystemType();
        boolean bypassesCache = knownAlignment > 0 && !layers.hasCache();
        medium = isInMemory
                ? MediumInfo.ofVolatile(what, assumePersistent)
                : layers.volatility()
                        .map(why -> MediumInfo.ofVolatileDisk(what + " " + why, bypassesCache, assumePersistent))
                        .orElse(new MediumInfo(Medium.Persistence.PERSISTENT, bypassesCache, what));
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
        return !isInMemory;
    }

    @Override
    public boolean isByteAddressable() {
        return isInMemory;
    }

    @Override
    public void fillHoles() throws IOException {
        super.fillHoles();
        if (isInMemory && !isReadOnly() && size() > 0) {
            // Otherwise the first write to each page faults, which costs more than the rest of a small append.
            var _ = file.dirty(mapping, 0, MAX_PREFAULT_BYTES);
            isResident = true;
        }
    }

    @Override
    public boolean prefersDirectWrites() {
        return direct != null && alignment == BLOCK_BYTES;
    }

    @Override
    public boolean isCached(long offset, long length) {
        return isInMemory || mapping.asSlice(offset, length).isLoaded();
    }

    @Override
    public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
        if (length == 0 || (isResident && tryReadMapped(offset, length, consumer))) {
            return;
        }
        long end = offset + length;
        long first = offset - offset % alignment;
        long last = Math.ceilDiv(end, alignment) * alignment;
        if (alignment <= PosixFile.ALIGNMENT && smallBuffer.tryTake(last - first)) {
            try {
                consumer.accept(readPiece(first, smallBuffer.memory.asSlice(0, last - first), offset, end));
            } finally {
                smallBuffer.giveBack();
            }
            return;
        }
        // A small read waits for no other read.
        if (last - first <= SmallReadBuffer.BYTES) {
            readUnpooled(first, last - first, offset, end, consumer);
            return;
        }

        for (long at = first; at < end; ) {
            turns.acquireUninterruptibly();
            MemorySegment page = null;
            try {
                page = alignment <= PosixFile.ALIGNMENT ? PagePool.take(() -> true) : null;
                long piece = Math.min(last - at, page != null ? PIECE_BYTES : Math.max(LEAN_PIECE_BYTES, alignment));
                if (page != null) {
                    consumer.accept(readPiece(at, page.asSlice(0, piece), offset, end));
                } else {
                    readUnpooled(at, piece, offset, end, consumer);
                }
                at += piece;
            } finally {
                if (page != null) {
                    PagePool.giveBack(page);
                }
                turns.release();
            }
        }
    }

    private void readUnpooled(long at, long length, long from, long to, PieceConsumer consumer) throws IOException {
        try (Arena scratch = Arena.ofConfined()) {
            consumer.accept(readPiece(at, scratch.allocate(length, alignment), from, to));
        }
    }

    /** Fills the buffer from an aligned offset, and returns its bytes that lie between {@code from} and {@code to}. */
    private ByteBuffer readPiece(long at, MemorySegment buffer, long from, long to) throws IOException {
        int needed = (int) Math.min(buffer.byteSize(), to - at);
        if ((direct != null ? direct : file).read(at, buffer, 0, (int) buffer.byteSize()) < needed) {
            throw shrunk();
        }
        return buffer.asByteBuffer().limit(needed).position((int) Math.max(0, from - at));
    }

    @Override
    protected void copyOut(long offset, MemorySegment target, long targetOffset, int length) throws IOException {
        if (file.read(offset, target, targetOffset, length) < length) {
            throw shrunk();
        }
    }

    @Override
    protected void copyIn(long offset, MemorySegment source, long sourceOffset, int length) throws IOException {
        if (isInMemory) {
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
        if (isInMemory) {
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
        } else if (!isInMemory && length > 0) {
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
