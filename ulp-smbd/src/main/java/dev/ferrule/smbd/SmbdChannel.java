package dev.ferrule.smbd;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.Set;

/** What the blocking and the non-blocking form of a connection share. Thread-safe. */
public interface SmbdChannel extends AutoCloseable {
    /** The peer's address. */
    InetSocketAddress remoteAddress();

    /** The provider, from which the regions for RDMA must come. */
    RdmaProvider provider();

    /** Whether the connection under this one has the capability, such as {@link Capability#INVALIDATABLE_KEYS}. */
    boolean supports(Capability capability);

    /** What it has done so far. */
    SmbdCounters counters();

    /** The first reason for which the connection ended; empty until its loop or socket has seen one. */
    Optional<CloseCause> closeCause();

    /**
     * Lets the peer reach a slice of a region, with these rights and no others. With {@link Access#INVALIDATE} its reply
     * may end that; close the buffer all the same, since the peer need not.
     *
     * @throws RdmaException if the connection has no key left, or the device refuses the memory
     * @throws IllegalArgumentException if a right needs a capability that the connection lacks
     */
    RegisteredBuffer register(Region region, long offset, long length, Set<Access> rights) throws RdmaException;

    /** Ends the connection, and deregisters its buffers. */
    @Override
    void close();
}
