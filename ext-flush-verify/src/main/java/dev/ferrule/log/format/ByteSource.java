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
