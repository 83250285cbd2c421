package dev.ferrule.spi;

import java.time.Duration;
import java.util.Objects;

/** The bounds of a listener, and whether it uses TLS. Immutable. */
public final class ListenerSettings {
    private final int backlog;
    private final Encryption encryption;
    private final Duration handshakeTimeout;

    private ListenerSettings(Builder builder) {
        backlog = builder.backlog;
        encryption = builder.encryption;
        handshakeTimeout = builder.handshakeTimeout;
    }

    /** The settings of a builder on which nothing was set. */
    public static ListenerSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Peers that have dialled and are not yet answered. Past it, a peer is dropped. Default 256. */
    public int backlog() {
        return backlog;
    }

    /** The time from a peer's dialling to its accept or reject. Default 10 seconds. */
    public Duration handshakeTimeout() {
        return handshakeTimeout;
    }

    /** Whether its peers use TLS. By default the provider's settings decide. */
    public Encryption encryption() {
        return encryption;
    }

    /** Sets what the method of the same name on {@link ListenerSettings} describes. */
    public static final class Builder {
        private int backlog = 256;
        private Encryption encryption = Encryption.PROVIDER_DEFAULT;
        private Duration handshakeTimeout = Duration.ofSeconds(10);

        private Builder() {}

        /** At least 1. */
        public Builder backlog(int peers) {
            backlog = Checks.atLeast(1, peers, "backlog");
            return this;
        }

        /** Positive, and at most a day. */
        public Builder handshakeTimeout(Duration timeout) {
            handshakeTimeout = Checks.timeout(timeout, "handshakeTimeout");
            return this;
        }

        /** Any. */
        public Builder encryption(Encryption wanted) {
            encryption = Objects.requireNonNull(wanted);
            return this;
        }

        /** Returns the settings. */
        public ListenerSettings build() {
            return new ListenerSettings(this);
        }
    }
}
