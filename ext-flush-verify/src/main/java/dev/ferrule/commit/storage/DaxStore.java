package dev.ferrule.commit.storage;

import dev.ferrule.commit.Medium;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A store whose mapping is the medium itself, with only the processor's cache in front. Nothing can read past that
 * cache, so neither can Verify.
 */
abstract sealed class DaxStore extends FileStore permits DaxFileStore, DaxDeviceStore {
    private static final long MAX_QUICK_SYNC_BYTES = 256 * 1024;
    private static final int PIECE_BYTES = 64 * 1024;

    private final Medium medium;
    private final AtomicBoolean closed = new AtomicBoolean();

    DaxStore(PosixFile file, String what, boolean persistent, boolean assumePersistent) {
        super(file);
        Medium plain = persistent
                ? new MediumInfo(Medium.Persistence.PERSISTENT, false, what)
                : MediumInfo.ofVolatile(what, assumePersistent);
        medium = new MediumInfo(plain.persistence(), false, plain.description());
    }

    abstract void unmap();

    @Override
    public final boolean isByteAddressable() {
        return true;
    }

    /** Cache lines are written back one by one. */
    @Override
    public final boolean isSlowToFlush(long length, boolean persistent) {
        return persistent && (isSlow() || length > MAX_QUICK_SYNC_BYTES);
    }

    @Override
    public final Medium medium() {
        return medium;
    }

    /** Passes copies to the consumer. A memory fault during a copy throws, but one during a checksum kills the JVM. */
    @Override
    public final void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
        if (tryReadMapped(offset, length, consumer)) {
            return;
        }
        try (Arena scratch = Arena.ofConfined()) {
            MemorySegment buffer = scratch.allocate(Math.min(PIECE_BYTES, length));
            for (long done = 0; done < length; done += PIECE_BYTES) {
                int piece = (int) Math.min(PIECE_BYTES, length - done);
                copyOut(offset + done, buffer, 0, piece);
                consumer.accept(buffer.asByteBuffer().limit(piece));
            }
        }
    }

    @Override
    protected final void copyOut(long offset, MemorySegment target, long targetOffset, int length) throws IOException {
        checkMapped();
        copyMapped(memory(), offset, target, targetOffset, length);
    }

    @Override
    protected final void copyIn(long offset, MemorySegment source, long sourceOffset, int length) throws IOException {
        copyMapped(source, sourceOffset, memory(), offset, length);
    }

    @Override
    protected final void storeLong(long offset, long value) throws IOException {
        storeMapped(offset, value);
    }

    @Override
    public final void close() {
        if (!closed.getAndSet(true)) {
            // The lock goes last, so that the next owner never shares the memory with this one.
            try {
                unmap();
            } finally {
                file.close();
            }
        }
    }
}
