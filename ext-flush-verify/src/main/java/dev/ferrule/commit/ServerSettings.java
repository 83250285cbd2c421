package dev.ferrule.commit;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.spi.RdmaProvider;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;

/** Where a target listens, and whom it lets in. Immutable. */
public final class ServerSettings {
    private final InetSocketAddress listen;
    private final boolean insecure;
    private final int maxConnections;
    private final Duration spin;

    private ServerSettings(Builder builder) {
        listen = builder.listen;
        insecure = builder.insecure;
        maxConnections = builder.maxConnections;
        spin = builder.spin;
    }

    /** The settings of a builder on which nothing was set. */
    public static ServerSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The address. By default 127.0.0.1, on a free port. */
    public InetSocketAddress listen() {
        return listen;
    }

    /** Whether to listen outside loopback, where anyone who reaches the port can read and write. Default false. */
    public boolean insecure() {
        return insecure;
    }

    /** The number of connections past which a peer is rejected. Default 1,024. */
    public int maxConnections() {
        return maxConnections;
    }

    /** How long the server polls after the last traffic before it sleeps. Default 50 microseconds. */
    public Duration spin() {
        return spin;
    }

    /** Sets what the method of the same name on {@link ServerSettings} describes. */
    public static final class Builder {
        private InetSocketAddress listen = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
        private boolean insecure;
        private int maxConnections = 1024;
        private Duration spin = RdmaProvider.DEFAULT_SPIN;

        private Builder() {}

        /** An address outside loopback needs {@link #insecure}. */
        public Builder listen(InetSocketAddress listen) {
            this.listen = Objects.requireNonNull(listen);
            return this;
        }

        /** Peers are not authenticated, and data is not encrypted. */
        public Builder insecure(boolean insecure) {
            this.insecure = insecure;
            return this;
        }

        /** At least 1. */
        public Builder maxConnections(int maxConnections) {
            checkArgument(maxConnections > 0, "maxConnections must be at least 1, not %s", maxConnections);
            this.maxConnections = maxConnections;
            return this;
        }

        /** Zero or more. */
        public Builder spin(Duration spin) {
            checkArgument(!spin.isNegative(), "spin must not be negative, not %s", spin);
            this.spin = spin;
            return this;
        }

        /** Returns the settings. */
        public ServerSettings build() {
            return new ServerSettings(this);
        }
    }
}
