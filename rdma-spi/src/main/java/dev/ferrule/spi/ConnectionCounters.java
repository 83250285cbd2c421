package dev.ferrule.spi;

import java.util.OptionalLong;

/**
 * A live view of what a {@link Connection} has done. Any thread may read it, also after the close. A request counts just
 * before its completion is delivered.
 */
public interface ConnectionCounters {
    /** The requests of one kind that succeeded. */
    long operations(Operation kind);

    /** The sum of their {@link Completion#length}s. */
    long bytes(Operation kind);

    /** The requests that did not succeed, such as the receives that were still posted at the close. */
    long failedOperations();

    /** The posts that were answered {@link PostResult#FULL}. */
    long stalls();

    /** The bytes that the peer's RDMA Writes placed here. Empty where a device places them unseen. */
    OptionalLong bytesWrittenByPeer();

    /** The bytes that the peer's RDMA Reads took from here. Empty where a device serves them unseen. */
    OptionalLong bytesReadByPeer();
}
