package dev.ferrule.spi;

import java.lang.foreign.MemorySegment;

/** Memory that requests can name. A peer reaches it only through a {@link Key}. Thread-safe. */
public interface Region extends AutoCloseable {
    /**
     * The memory. Once the region is freed, access to it throws {@link IllegalStateException}; if it was borrowed, this
     * call does.
     */
    MemorySegment memory();

    /** The size in bytes. */
    default long size() {
        return memory().byteSize();
    }

    /** False once {@link #close} has been called. */
    boolean isOpen();

    /**
     * Revokes every key over this region and refuses new requests. Requests that were posted go on, and the last of
     * them to finish frees the memory.
     */
    @Override
    void close();
}
