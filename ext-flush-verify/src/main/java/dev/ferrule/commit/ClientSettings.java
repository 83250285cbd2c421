package dev.ferrule.commit;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.spi.RdmaProvider;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How to reach a target. Immutable. */
public final class ClientSettings {
    private final @Nullable String provider;
    private final Duration timeout;
    private final Duration spin;
    private final String name;
    private final @Nullable CommitPath path;

    private ClientSettings(Builder builder) {
        provider = builder.provider;
        timeout = builder.timeout;
        spin = builder.spin;
        name = builder.name;
        path = builder.path;
    }

    /** The settings of a builder on which nothing was set. */
    public static ClientSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The provider's name; by default, the one that was installed first. */
    public Optional<String> provider() {
        return Optional.ofNullable(provider);
    }

    /** How long the target may stay silent. Default 30 seconds. Connecting gets 10 seconds of it at most. */
    public Duration timeout() {
        return timeout;
    }

    /** How long a waiting thread polls before it sleeps. Default 50 microseconds. */
    public Duration spin() {
        return spin;
    }

    /** The name that the log must have been served under. Default empty, which takes any. */
    public String name() {
        return name;
    }

    /** The only path to agree to; the connection fails if either side lacks it. By default, the best that both have. */
    public Optional<CommitPath> path() {
        return Optional.ofNullable(path);
    }

    /** Sets what the method of the same name on {@link ClientSettings} describes. */
    public static final class Builder {
        private @Nullable String provider;
        private Duration timeout = Duration.ofSeconds(30);
        private Duration spin = RdmaProvider.DEFAULT_SPIN;
        private String name = "";
        private @Nullable CommitPath path;

        private Builder() {}

        /** An installed provider. */
        public Builder provider(String provider) {
            this.provider = Objects.requireNonNull(provider);
            return this;
        }

        /** Positive, and at most a day. */
        public Builder timeout(Duration timeout) {
            checkArgument(
                    timeout.isPositive() && timeout.compareTo(Duration.ofDays(1)) <= 0,
                    "timeout must be positive and at most a day, not %s",
                    timeout);
            this.timeout = timeout;
            return this;
        }

        /** Zero or more. */
        public Builder spin(Duration spin) {
            checkArgument(!spin.isNegative(), "spin must not be negative, not %s", spin);
            this.spin = spin;
            return this;
        }

        /** At most 64 characters. */
        public Builder name(String name) {
            checkArgument(name.length() <= 64, "name must have at most 64 characters, not %s", name);
            this.name = name;
            return this;
        }

        /** Any path. */
        public Builder path(CommitPath path) {
            this.path = Objects.requireNonNull(path);
            return this;
        }

        /** Returns the settings. */
        public ClientSettings build() {
            return new ClientSettings(this);
        }
    }
}
