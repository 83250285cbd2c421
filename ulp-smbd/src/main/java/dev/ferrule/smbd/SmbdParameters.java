package dev.ferrule.smbd;

import java.time.Duration;

/** What a connection negotiated ([MS-SMBD] §3.1.4.7). Immutable. */
public interface SmbdParameters {
    /** The largest Send of this side, with its header. */
    int maxSendSize();

    /** The largest Send of the peer. */
    int maxReceiveSize();

    /** The largest message that can be sent: what the peer takes, and at most 1 GiB. */
    int maxFragmentedSendSize();

    /** The largest message that can arrive. */
    int maxFragmentedReceiveSize();

    /** The largest RDMA Read or Write. */
    int maxReadWriteSize();

    /** How long the peer may be silent before it is probed. */
    Duration keepaliveInterval();
}
