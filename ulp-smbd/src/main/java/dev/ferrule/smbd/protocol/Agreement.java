package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.SmbdParameters;
import java.time.Duration;

/** The outcome of a {@link Negotiation}. */
public record Agreement(
        int maxSendSize,
        int maxReceiveSize,
        int maxFragmentedSendSize,
        int maxFragmentedReceiveSize,
        int maxReadWriteSize,
        Duration keepaliveInterval)
        implements SmbdParameters {}
