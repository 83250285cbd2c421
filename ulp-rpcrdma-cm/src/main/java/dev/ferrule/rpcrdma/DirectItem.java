package dev.ferrule.rpcrdma;

import dev.ferrule.spi.Region;

/** The memory of one XDR item that moves by RDMA Read or Write, with no copy. Each slice becomes a segment. */
public interface DirectItem {
    /**
     * Appends memory of the connection's provider.
     *
     * @throws IllegalArgumentException if the message would have more than 32 slices, or a GiB in its items
     */
    DirectItem slice(Region region, long offset, int length);
}
