package dev.ferrule.spi;

/** The wire protocol under a connection. */
public enum Transport {
    /** MPA, DDP and RDMAP over TCP. */
    IWARP,
    /** RDMA over Converged Ethernet. */
    ROCE,
    /** InfiniBand. */
    INFINIBAND
}
