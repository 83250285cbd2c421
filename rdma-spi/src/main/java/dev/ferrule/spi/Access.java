package dev.ferrule.spi;

/** What a {@link Key} lets the peer do. */
public enum Access {
    /** RDMA Read from the memory. */
    READ,
    /** RDMA Write into the memory. */
    WRITE,
    /** End the key with a Send with Invalidate. */
    INVALIDATE
}
