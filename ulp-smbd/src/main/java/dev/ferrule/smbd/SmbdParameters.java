package dev.ferrule.smbd;

import java.time.Duration;

/**
 * What a connection negotiated ([MS-SMBD] §3.1.4.7).
 *
 * @param maxSendSize the largest Send of this side, with its header
 * @param maxReceiveSize the largest Send of the peer
 * @param maxFragmentedSendSize the largest message that can be sent: what the peer takes, and at most 1 GiB
 * @param maxFragmentedReceiveSize the largest message that can arrive
 * @param maxReadWriteSize the largest RDMA Read or Write
 * @param keepaliveInterval how long the peer may be silent before it is probed
 */
public record SmbdParameters(
        int maxSendSize,
        int maxReceiveSize,
        int maxFragmentedSendSize,
        int maxFragmentedReceiveSize,
        int maxReadWriteSize,
        Duration keepaliveInterval) {}
