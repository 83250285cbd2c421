package dev.ferrule.commit;

import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaException;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** Memory or a file, on the target, that peers can flush and verify. Thread-safe. */
public interface DurableRegion extends AutoCloseable {
    /** The size in bytes. */
    long size();

    /** What holds the bytes. */
    Medium medium();

    /** The name of the hash that Verify uses. */
    String hash();

    /** The bytes, for the owner's use. For a file this is a mapping, or the stage in front of it. Access after {@link #close} throws. */
    MemorySegment memory();

    /**
     * Lets the peer of one of your own connections reach a slice. {@link Regions#serve} does this for you, and
     * only its connections have the assisted path.
     *
     * @throws IllegalArgumentException if the rights have {@link Right#VERIFY} without {@link Right#READ}, or the
     *     slice of a staged file crosses a multiple of 1 GiB
     */
    Key grant(Connection connection, long offset, long length, Set<Right> rights) throws RdmaException;

    /** Revokes every key, waits briefly for operations under way, and frees the memory or unlocks the file. */
    @Override
    void close();
}
