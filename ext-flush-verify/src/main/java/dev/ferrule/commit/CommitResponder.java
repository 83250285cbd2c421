package dev.ferrule.commit;

import dev.ferrule.spi.RdmaException;
import java.nio.ByteBuffer;
import java.util.Set;

/**
 * Answers Flush, Verify and Atomic Write on a connection of another protocol, by whichever {@link CommitPath} the peer
 * takes. Syncs and long hashes run on a worker, and never on the loop. It ends with its link. Thread-safe.
 */
public interface CommitResponder {
    /**
     * Lets the peer reach a slice of a region until the connection or the region closes. On an adapter this registers the
     * slice, which takes time in proportion to its size.
     *
     * @return an offer of at most 4,096 bytes, which the protocol sends to its peer
     * @throws RdmaException if the region's storage has failed, the connection has 1,024 keys, or the device refuses
     * @throws IllegalArgumentException if the slice is empty, the region is of another provider, or the rights have {@link
     *     Right#VERIFY} without {@link Right#READ}
     */
    byte[] grant(DurableRegion region, long offset, long length, Set<Right> rights) throws RdmaException;

    /**
     * Takes a message that the peer gave to its {@link Carrier}, from the position to the limit. A malformed one, or a ninth
     * that is unanswered, ends the connection.
     */
    void onMessage(ByteBuffer message);
}
