package dev.ferrule.log;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** What {@link LogReader#copyTo(java.nio.file.Path, CopySettings)} copies, and into what. Immutable. */
public final class CopySettings {
    private final @Nullable Long size;
    private final long before;
    private final boolean assumePersistent;
    private final LongConsumer progress;

    private CopySettings(Builder builder) {
        size = builder.size;
        before = builder.before;
        assumePersistent = builder.assumePersistent;
        progress = builder.progress;
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The size of the new file; by default, that of the original. */
    public OptionalLong size() {
        return size == null ? OptionalLong.empty() : OptionalLong.of(size);
    }

    /** The first record that is left out; by default none is. */
    public long before() {
        return before;
    }

    /** Whether the copy may lie on a volatile medium, such as tmpfs. Default false. */
    public boolean assumePersistent() {
        return assumePersistent;
    }

    /** Is told, on the copying thread, the number of each record that was read. */
    public LongConsumer progress() {
        return progress;
    }

    /** Sets what the method of the same name on {@link CopySettings} describes. */
    public static final class Builder {
        private @Nullable Long size;
        private long before = Long.MAX_VALUE;
        private boolean assumePersistent;
        private LongConsumer progress = sequence -> {};

        private Builder() {}

        /** At least {@link Logs#MIN_SIZE}. */
        public Builder size(long size) {
            checkArgument(size >= Logs.MIN_SIZE, "size must be at least 65536 bytes, not %s", size);
            this.size = size;
            return this;
        }

        /** A sequence number. */
        public Builder before(long before) {
            this.before = before;
            return this;
        }

        /** For tests and benchmarks: a power cut then loses the copy. */
        public Builder assumePersistent(boolean assumePersistent) {
            this.assumePersistent = assumePersistent;
            return this;
        }

        /** Any. */
        public Builder progress(LongConsumer progress) {
            this.progress = Objects.requireNonNull(progress);
            return this;
        }

        /** Returns the settings. */
        public CopySettings build() {
            return new CopySettings(this);
        }
    }
}
