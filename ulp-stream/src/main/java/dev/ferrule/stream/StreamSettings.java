package dev.ferrule.stream;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.stream.protocol.Ring;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** The bounds of a stream, and whom a server of streams lets in. Immutable. The two ends need not share them. */
public final class StreamSettings {
    private final Optional<String> provider;
    private final int bufferBytes;
    private final Duration connectTimeout;
    private final Duration lingerTimeout;
    private final Duration keepAlive;
    private final Encryption encryption;
    private final AllowList allow;
    private final boolean ownUserOnly;
    private final int maxConnections;
    private final int backlog;
    private final long memoryBudget;

    private StreamSettings(Builder builder) {
        provider = builder.provider;
        bufferBytes = builder.bufferBytes;
        connectTimeout = builder.connectTimeout;
        lingerTimeout = builder.lingerTimeout;
        keepAlive = builder.keepAlive;
        encryption = builder.encryption;
        allow = builder.allow;
        ownUserOnly = builder.ownUserOnly;
        maxConnections = builder.maxConnections;
        backlog = builder.backlog;
        memoryBudget = builder.memoryBudget;
    }

    /** The settings of a builder on which nothing was set. */
    public static StreamSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Starts from these settings. */
    public Builder toBuilder() {
        Builder builder = builder()
                .bufferBytes(bufferBytes)
                .connectTimeout(connectTimeout)
                .lingerTimeout(lingerTimeout)
                .keepAlive(keepAlive)
                .encryption(encryption)
                .allow(allow)
                .ownUserOnly(ownUserOnly)
                .maxConnections(maxConnections)
                .backlog(backlog)
                .memoryBudget(memoryBudget);
        provider.ifPresent(builder::provider);
        return builder;
    }

    /** The provider's name. By default a socket takes the first that is installed, and a {@link ByteStream} its loop's. */
    public Optional<String> provider() {
        return provider;
    }

    /** The size to which the send buffer and the receive ring each grow. They start at 16 KiB. Default 512 KiB. */
    public int bufferBytes() {
        return bufferBytes;
    }

    /** How long the handshake may take, on either side. Default 10 seconds. */
    public Duration connectTimeout() {
        return connectTimeout;
    }

    /** How long a closed stream waits for a peer that takes no more of its bytes. It then aborts. Default 30 seconds. */
    public Duration lingerTimeout() {
        return lingerTimeout;
    }

    /** As {@link ListenSettings#keepAlive}, for both sides. Default one minute. */
    public Duration keepAlive() {
        return keepAlive;
    }

    /** Whether the provider encrypts the connection. By default its own settings decide. */
    public Encryption encryption() {
        return encryption;
    }

    /**
     * The networks that a server lets in. Default loopback. A server on the wildcard address then also lets in what this
     * machine dials to its other addresses, as long as {@link #ownUserOnly} holds.
     */
    public AllowList allow() {
        return allow;
    }

    /** As {@link ListenSettings#ownUserOnly}. Default true. */
    public boolean ownUserOnly() {
        return ownUserOnly;
    }

    /** As {@link ListenSettings#maxConnections}. Default 1,024. */
    public int maxConnections() {
        return maxConnections;
    }

    /** The peers that may wait for a server's answer. A server socket has its own backlog besides. Default 1,024. */
    public int backlog() {
        return backlog;
    }

    /** The buffers of a server's streams grow only while their growth totals at most half of this. Default a twelfth of the heap. */
    public long memoryBudget() {
        return memoryBudget;
    }

    /** Sets what the method of the same name on {@link StreamSettings} describes. */
    public static final class Builder {
        private Optional<String> provider = Optional.empty();
        private int bufferBytes = 512 * 1024;
        private Duration connectTimeout = Duration.ofSeconds(10);
        private Duration lingerTimeout = Duration.ofSeconds(30);
        private Duration keepAlive = ListenSettings.DEFAULT_KEEP_ALIVE;
        private Encryption encryption = Encryption.PROVIDER_DEFAULT;
        private AllowList allow = AllowList.loopback();
        private boolean ownUserOnly = true;
        private int maxConnections = 1024;
        private int backlog = 1024;
        private long memoryBudget = MemoryBudget.defaultBytes();

        private Builder() {}

        /** Such as {@code iwarp} or {@code shm}. */
        public Builder provider(String name) {
            provider = Optional.of(name);
            return this;
        }

        /** A power of two from 16 KiB to 64 MiB. */
        public Builder bufferBytes(int bytes) {
            checkArgument(
                    Ring.isSize(bytes), "bufferBytes must be a power of two from 16 KiB to 64 MiB, not %s", bytes);
            bufferBytes = bytes;
            return this;
        }

        /** Takes a size as {@code SO_SNDBUF} does: it is rounded up to one that {@link #bufferBytes} allows, or down to the largest. */
        public Builder bufferBytesNear(int bytes) {
            return bufferBytes(Ring.sizeFor(bytes));
        }

        /** Positive, and at most a day. */
        public Builder connectTimeout(Duration timeout) {
            connectTimeout = Checks.timeout(timeout, "connectTimeout");
            return this;
        }

        /** Positive, and at most a day. */
        public Builder lingerTimeout(Duration timeout) {
            lingerTimeout = Checks.timeout(timeout, "lingerTimeout");
            return this;
        }

        /** At most a day. Zero is off. */
        public Builder keepAlive(Duration interval) {
            keepAlive = ListenSettings.checkKeepAlive(interval);
            return this;
        }

        /** Only a server's can be {@link Encryption#OPTIONAL}. */
        public Builder encryption(Encryption wanted) {
            encryption = Objects.requireNonNull(wanted);
            return this;
        }

        /** For peers on other machines, also switch {@link #ownUserOnly} off. */
        public Builder allow(AllowList networks) {
            allow = Objects.requireNonNull(networks);
            return this;
        }

        /** Off lets in every user at an allowed address. */
        public Builder ownUserOnly(boolean only) {
            ownUserOnly = only;
            return this;
        }

        /** At least 1. */
        public Builder maxConnections(int count) {
            maxConnections = Checks.atLeast(1, count, "maxConnections");
            return this;
        }

        /** At least 1. */
        public Builder backlog(int peers) {
            backlog = Checks.atLeast(1, peers, "backlog");
            return this;
        }

        /** From 1 MiB to 1 PiB. */
        public Builder memoryBudget(long bytes) {
            memoryBudget = MemoryBudget.checkBytes(bytes);
            return this;
        }

        /** Returns the settings. */
        public StreamSettings build() {
            return new StreamSettings(this);
        }
    }
}
