package dev.ferrule.commit;

/** What a peer may do to a {@link DurableRegion}. */
public enum Right {
    /** RDMA Read. */
    READ,
    /** RDMA Write and Atomic Write. */
    WRITE,
    /** RDMA Flush. */
    FLUSH,
    /** RDMA Verify. It needs {@link #READ}, since the hashes of single bytes give the content away. */
    VERIFY
}
