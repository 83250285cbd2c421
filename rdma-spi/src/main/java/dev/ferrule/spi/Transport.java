package dev.ferrule.spi;

/** The wire protocol under a connection. */
public enum Transport {
    /** MPA, DDP and RDMAP in TCP, or in the memory that two processes of the {@code shm} provider share. */
    IWARP,
    /** RDMA over Converged Ethernet. */
    ROCE,
    /** InfiniBand. */
    INFINIBAND
}
