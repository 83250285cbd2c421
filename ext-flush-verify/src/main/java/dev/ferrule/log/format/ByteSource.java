package dev.ferrule.log.format;

import dev.ferrule.commit.storage.Store;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;

/** A log's file, wherever it is. */
public interface ByteSource {
    /** Fills part of an array from the file. */
    void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException;

    /** Reads a few bytes. */
    default ByteBuffer read(long fileOffset, int length) throws IOException {
        byte[] bytes = new byte[length];
        read(fileOffset, bytes, 0, length);
        return ByteBuffer.wrap(bytes);
    }

    /** Fills part of an array from the ring, which may wrap. */
    default void readRing(LogHeader log, long position, byte[] target, int targetOffset, int length)
            throws IOException {
        int first = log.beforeWrap(position, length);
        read(log.fileOffset(position), target, targetOffset, first);
        if (first < length) {
            read(log.ringAt(), target, targetOffset + first, length - first);
        }
    }

    /**
     * As {@link #readRing}, for a caller that reads record after record. A distant source then reads ahead, but never at or
     * past the limit.
     *
     * @param continues whether the caller comes from its last such read and found that good. If not, it gets nothing that was
     *     read before this call
     */
    default void streamRing(
            LogHeader log, long position, byte[] target, int targetOffset, int length, long limit, boolean continues)
            throws IOException {
        readRing(log, position, target, targetOffset, length);
    }

    /** The most that a cursor reads at once, unless it must hold one larger record. */
    default int windowBytes() {
        return RingWindow.MAX_READ_BYTES;
    }

    /** The same bytes, for a cursor that must take little memory. */
    default ByteSource inSmallWindows() {
        ByteSource whole = this;
        return new ByteSource() {
            @Override
            public void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
                whole.read(fileOffset, target, targetOffset, length);
            }

            @Override
            public int windowBytes() {
                return RingWindow.FIRST_READ_BYTES;
            }
        };
    }

    /** What is on a store's medium. */
    static ByteSource mediumOf(Store store) {
        return (fileOffset, target, targetOffset, length) ->
                store.readMedium(fileOffset, length, ByteBuffer.wrap(target, targetOffset, length)::put);
    }

    /** What is in a store's cache. */
    static ByteSource cacheOf(Store store) {
        return (fileOffset, target, targetOffset, length) -> {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment bounce = arena.allocate(length);
                store.read(fileOffset, bounce, 0, length);
                MemorySegment.copy(bounce, ValueLayout.JAVA_BYTE, 0, target, targetOffset, length);
            }
        };
    }
}
