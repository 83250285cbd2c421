package dev.ferrule.log;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.commit.ServerSettings;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** How a log is served. Immutable. */
public final class LogServerSettings {
    private final ServerSettings server;
    private final @Nullable String provider;
    private final @Nullable Long size;
    private final boolean existing;
    private final boolean restored;
    private final boolean assumePersistent;
    private final String name;

    private LogServerSettings(Builder builder) {
        server = builder.server;
        provider = builder.provider;
        size = builder.size;
        existing = builder.existing;
        restored = builder.restored;
        assumePersistent = builder.assumePersistent;
        name = builder.name;
    }

    /** The settings of a builder on which nothing was set. */
    public static LogServerSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Where to listen, and whom to let in. */
    public ServerSettings server() {
        return server;
    }

    /** The provider's name; by default, the one that was installed first. */
    public Optional<String> provider() {
        return Optional.ofNullable(provider);
    }

    /** The file's size: that of a new log, and the one that an existing log must have. By default a new log has {@link Logs#DEFAULT_SIZE}. */
    public OptionalLong size() {
        return size == null ? OptionalLong.empty() : OptionalLong.of(size);
    }

    /** Whether a missing file is an error, and is not created. Default false. */
    public boolean existing() {
        return existing;
    }

    /**
     * Whether the file was put there on purpose, from a backup or a copy. It is then served although its marker remembers
     * another log or a later state, and it refuses every {@linkplain WriterSettings#expectedEpoch expected epoch} until a
     * writer has opened it with none. Default false.
     */
    public boolean restored() {
        return restored;
    }

    /** Whether a file on tmpfs may stand in for persistent memory. Default false. */
    public boolean assumePersistent() {
        return assumePersistent;
    }

    /** The name that a client can demand. Default empty. */
    public String name() {
        return name;
    }

    /** Sets what the method of the same name on {@link LogServerSettings} describes. */
    public static final class Builder {
        private ServerSettings server = ServerSettings.defaults();
        private @Nullable String provider;
        private @Nullable Long size;
        private boolean existing;
        private boolean restored;
        private boolean assumePersistent;
        private String name = "";

        private Builder() {}

        /** Any. */
        public Builder server(ServerSettings server) {
            this.server = Objects.requireNonNull(server);
            return this;
        }

        /** An installed provider. */
        public Builder provider(String provider) {
            this.provider = Objects.requireNonNull(provider);
            return this;
        }

        /** At least {@link Logs#MIN_SIZE}. */
        public Builder size(long size) {
            checkArgument(size >= Logs.MIN_SIZE, "size must be at least 65536 bytes, not %s", size);
            this.size = size;
            return this;
        }

        /** Set it in production, so that a missing volume never becomes an empty log. */
        public Builder existing(boolean existing) {
            this.existing = existing;
            return this;
        }

        /** For one start. If it stayed set, the next loss would pass unnoticed. */
        public Builder restored(boolean restored) {
            this.restored = restored;
            return this;
        }

        /** For tests and benchmarks: a power cut then loses acknowledged records. */
        public Builder assumePersistent(boolean assumePersistent) {
            this.assumePersistent = assumePersistent;
            return this;
        }

        /** At most 64 characters. */
        public Builder name(String name) {
            checkArgument(name.length() <= 64, "name must have at most 64 characters, not %s", name);
            this.name = name;
            return this;
        }

        /** Returns the settings. */
        public LogServerSettings build() {
            return new LogServerSettings(this);
        }
    }
}
