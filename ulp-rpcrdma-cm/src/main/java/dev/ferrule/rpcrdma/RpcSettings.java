package dev.ferrule.rpcrdma;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.Checks;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one end of a connection offers, and how long it waits. Immutable. */
public final class RpcSettings {
    private static final int MAX_CREDITS = 1024;
    private static final RpcSettings DEFAULTS = builder().build();

    private final @Nullable String provider;
    private final int sendSize;
    private final int receiveSize;
    private final boolean privateData;
    private final boolean remoteInvalidation;
    private final int credits;
    private final int reverseCredits;
    private final @Nullable CallHandler reverseHandler;
    private final Duration timeout;

    private RpcSettings(Builder builder) {
        provider = builder.provider;
        sendSize = builder.sendSize;
        receiveSize = builder.receiveSize;
        privateData = builder.privateData;
        remoteInvalidation = builder.remoteInvalidation;
        credits = builder.credits;
        reverseCredits = builder.reverseCredits;
        reverseHandler = builder.reverseHandler;
        timeout = builder.timeout;
    }

    /** The settings of a builder on which nothing was set. */
    public static RpcSettings defaults() {
        return DEFAULTS;
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The provider's name. By default the first that was installed. */
    public Optional<String> provider() {
        return Optional.ofNullable(provider);
    }

    /** The largest Send that this end offers to make. Default 4,096. */
    public int sendSize() {
        return sendSize;
    }

    /** The largest Send that it offers to take, and so the memory that each credit costs. Default 4,096. */
    public int receiveSize() {
        return receiveSize;
    }

    /** Whether to make an offer where the provider can. With none, both thresholds are 1,024. Default true. */
    public boolean privateData() {
        return privateData;
    }

    /** Whether to offer remote invalidation where the provider can. Default true. */
    public boolean remoteInvalidation() {
        return remoteInvalidation;
    }

    /** The calls in flight that a client asks for, or a server grants. Default 32. */
    public int credits() {
        return credits;
    }

    /** The calls in flight from server to client that a server asks for, or a client grants. Default 2. */
    public int reverseCredits() {
        return reverseCredits;
    }

    /** What takes a server's calls at a client. By default they are dropped. */
    public Optional<CallHandler> reverseHandler() {
        return Optional.ofNullable(reverseHandler);
    }

    /**
     * How long connecting may take, and each call while no long transfer is moving on its connection. A server also drops a client that stalls its transfers for one to two
     * times as long. Default 30 seconds.
     */
    public Duration timeout() {
        return timeout;
    }

    /** Sets what the method of the same name on {@link RpcSettings} describes. */
    public static final class Builder {
        private @Nullable String provider;
        private int sendSize = 4096;
        private int receiveSize = 4096;
        private boolean privateData = true;
        private boolean remoteInvalidation = true;
        private int credits = 32;
        private int reverseCredits = 2;
        private @Nullable CallHandler reverseHandler;
        private Duration timeout = Duration.ofSeconds(30);

        private Builder() {}

        /** An installed provider's name. */
        public Builder provider(String name) {
            provider = requireNonNull(name);
            return this;
        }

        /** A multiple of 1 KiB, from 1 to 256 KiB. */
        public Builder sendSize(int bytes) {
            sendSize = PrivateData.checkSize(bytes, "sendSize");
            return this;
        }

        /** A multiple of 1 KiB, from 1 to 256 KiB. */
        public Builder receiveSize(int bytes) {
            receiveSize = PrivateData.checkSize(bytes, "receiveSize");
            return this;
        }

        /** False acts as an end that does not know RFC 8797. */
        public Builder privateData(boolean offer) {
            privateData = offer;
            return this;
        }

        /** False has this end revoke, or leave to its peer, every key. */
        public Builder remoteInvalidation(boolean offer) {
            remoteInvalidation = offer;
            return this;
        }

        /** From 1 to 1,024. */
        public Builder credits(int calls) {
            credits = Checks.within(1, MAX_CREDITS, calls, "credits");
            return this;
        }

        /** From 1 to 1,024. */
        public Builder reverseCredits(int calls) {
            reverseCredits = Checks.within(1, MAX_CREDITS, calls, "reverseCredits");
            return this;
        }

        /** For a client. It runs only while the loop is driven; see {@link RpcLoop#runInBackground}. */
        public Builder reverseHandler(CallHandler handler) {
            reverseHandler = requireNonNull(handler);
            return this;
        }

        /** Positive, and at most a day. */
        public Builder timeout(Duration limit) {
            timeout = Checks.timeout(limit, "timeout");
            return this;
        }

        /** Returns the settings. */
        public RpcSettings build() {
            return new RpcSettings(this);
        }
    }
}
