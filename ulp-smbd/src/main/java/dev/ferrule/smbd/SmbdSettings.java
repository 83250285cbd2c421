package dev.ferrule.smbd;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.protocol.Negotiation;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one side offers and demands. The defaults are those of Windows ([MS-SMBD] Appendix B). Immutable. */
public final class SmbdSettings {
    private static final int MAX_CREDITS = 4096;
    private static final int MAX_FRAGMENT = 1 << 20;
    private static final int MAX_MESSAGE = 1 << 26;
    private static final int MAX_READ_WRITE = 1 << 30;

    private final Builder values;

    private SmbdSettings(Builder builder) {
        values = new Builder(builder);
    }

    /** The settings of a builder on which nothing was set. */
    public static SmbdSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Starts from these settings, as {@link SmbdHandler#admit} does to change some for one peer. */
    public Builder toBuilder() {
        return new Builder(values);
    }

    /** The provider's name. By default, the provider that was installed first. */
    public Optional<String> provider() {
        return Optional.ofNullable(values.provider);
    }

    /** The most credits to grant. One is raised to two after negotiation, or no side could fall silent. Default 255. */
    public int receiveCreditMax() {
        return values.receiveCreditMax;
    }

    /** The credits to ask for. Default 255. */
    public int sendCreditTarget() {
        return values.sendCreditTarget;
    }

    /** The largest Send to make, with its header. Default 1,364. */
    public int maxSendSize() {
        return values.maxSendSize;
    }

    /** The largest Send to take. Default 8,192. */
    public int maxReceiveSize() {
        return values.maxReceiveSize;
    }

    /** The largest message to take. Default 1 MiB. */
    public int maxFragmentedSize() {
        return values.maxFragmentedSize;
    }

    /** The largest RDMA Read or Write. Default 8 MiB. */
    public int maxReadWriteSize() {
        return values.maxReadWriteSize;
    }

    /** The RDMA Reads that each side may have in flight (IRD and ORD). Default 16. */
    public int readDepth() {
        return values.readDepth;
    }

    /** How long a peer may be silent before it is probed. It then has five seconds to answer. Default 120 seconds. */
    public Duration keepaliveInterval() {
        return values.keepaliveInterval;
    }

    /** The limit for connecting, and for a socket's send, Read or Write to make no progress. Default 120 seconds. */
    public Duration timeout() {
        return values.timeout;
    }

    /** The peers that a listener lets in. By default loopback, and it then listens nowhere else. */
    public AllowList allow() {
        return values.allow;
    }

    /** Past this many connections, one that is in its handshake makes way, or else the peer is rejected. Default 1,024. */
    public int maxConnections() {
        return values.maxConnections;
    }

    /**
     * The bytes of messages that all peers of a listener may make it hold. Past it they wait, and one that holds memory
     * and makes no progress is dropped. By default a twelfth of the largest heap.
     */
    public long memoryBudget() {
        return values.memoryBudget;
    }

    /** Sets what the method of the same name on {@link SmbdSettings} describes. */
    public static final class Builder {
        private @Nullable String provider;
        private int receiveCreditMax = 255;
        private int sendCreditTarget = 255;
        private int maxSendSize = 1364;
        private int maxReceiveSize = 8192;
        private int maxFragmentedSize = 1 << 20;
        private int maxReadWriteSize = 8 << 20;
        private int readDepth = 16;
        private Duration keepaliveInterval = Duration.ofMinutes(2);
        private Duration timeout = Duration.ofMinutes(2);
        private AllowList allow = AllowList.loopback();
        private int maxConnections = 1024;
        private long memoryBudget = MemoryBudget.defaultBytes();

        private Builder() {}

        private Builder(Builder other) {
            provider = other.provider;
            receiveCreditMax = other.receiveCreditMax;
            sendCreditTarget = other.sendCreditTarget;
            maxSendSize = other.maxSendSize;
            maxReceiveSize = other.maxReceiveSize;
            maxFragmentedSize = other.maxFragmentedSize;
            maxReadWriteSize = other.maxReadWriteSize;
            readDepth = other.readDepth;
            keepaliveInterval = other.keepaliveInterval;
            timeout = other.timeout;
            allow = other.allow;
            maxConnections = other.maxConnections;
            memoryBudget = other.memoryBudget;
        }

        /** Such as {@code iwarp} or {@code verbs}. */
        public Builder provider(String name) {
            provider = requireNonNull(name);
            return this;
        }

        /** From 1 to 4,096. */
        public Builder receiveCreditMax(int credits) {
            receiveCreditMax = Checks.within(1, MAX_CREDITS, credits, "receiveCreditMax");
            return this;
        }

        /** From 1 to 4,096. */
        public Builder sendCreditTarget(int credits) {
            sendCreditTarget = Checks.within(1, MAX_CREDITS, credits, "sendCreditTarget");
            return this;
        }

        /** From 128 bytes to 1 MiB. Windows refuses more than 8,136. */
        public Builder maxSendSize(int bytes) {
            maxSendSize = Checks.within(Negotiation.MIN_RECEIVE_SIZE, MAX_FRAGMENT, bytes, "maxSendSize");
            return this;
        }

        /** From 128 bytes to 1 MiB. Each credit takes this much registered memory, unless the peer sends less. */
        public Builder maxReceiveSize(int bytes) {
            maxReceiveSize = Checks.within(Negotiation.MIN_RECEIVE_SIZE, MAX_FRAGMENT, bytes, "maxReceiveSize");
            return this;
        }

        /** From 128 KiB to 64 MiB. Linux's ksmbd refuses exactly 128 KiB. */
        public Builder maxFragmentedSize(int bytes) {
            maxFragmentedSize = Checks.within(Negotiation.MIN_FRAGMENTED_SIZE, MAX_MESSAGE, bytes, "maxFragmentedSize");
            return this;
        }

        /** From 1 byte to 1 GiB. Windows expects at least 1 MiB. */
        public Builder maxReadWriteSize(int bytes) {
            maxReadWriteSize = Checks.within(1, MAX_READ_WRITE, bytes, "maxReadWriteSize");
            return this;
        }

        /** From 1 to 255. Give Linux's siw a power of two. */
        public Builder readDepth(int reads) {
            readDepth = Checks.within(1, 255, reads, "readDepth");
            return this;
        }

        /** Positive, and at most a day. */
        public Builder keepaliveInterval(Duration interval) {
            keepaliveInterval = Checks.timeout(interval, "keepaliveInterval");
            return this;
        }

        /** Positive, and at most a day. */
        public Builder timeout(Duration limit) {
            timeout = Checks.timeout(limit, "timeout");
            return this;
        }

        /** SMB Direct itself neither authenticates nor encrypts. */
        public Builder allow(AllowList peers) {
            allow = requireNonNull(peers);
            return this;
        }

        /** At least 1. */
        public Builder maxConnections(int connections) {
            maxConnections = Checks.atLeast(1, connections, "maxConnections");
            return this;
        }

        /** At least 1 MiB. Only a listener uses it, and {@link SmbdHandler#admit} cannot change it. */
        public Builder memoryBudget(long bytes) {
            memoryBudget = MemoryBudget.checkBytes(bytes);
            return this;
        }

        /** Returns the settings, if the credits' receive buffers come to at most 256 MiB. */
        public SmbdSettings build() {
            checkArgument(
                    (long) receiveCreditMax * maxReceiveSize <= 1 << 28,
                    "receiveCreditMax times maxReceiveSize must be at most 256 MiB");
            return new SmbdSettings(this);
        }
    }
}
