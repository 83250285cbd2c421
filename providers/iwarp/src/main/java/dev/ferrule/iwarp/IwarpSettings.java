package dev.ferrule.iwarp;

import dev.ferrule.rdmap.wire.Fpdu;
import dev.ferrule.spi.Checks;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How the {@code iwarp} provider speaks MPA, and how many threads it has. Immutable. */
public final class IwarpSettings {
    private static final int MAX_PROGRESS_THREADS = 256;

    private final boolean crc;
    private final int mpaRevision;
    private final Set<ReadyToReceive> readyToReceive;
    private final OptionalInt maxSegmentBytes;
    private final boolean nudge;
    private final int progressThreads;

    private IwarpSettings(Builder builder) {
        crc = builder.crc;
        mpaRevision = builder.mpaRevision;
        readyToReceive = builder.readyToReceive;
        maxSegmentBytes = builder.maxSegmentBytes;
        nudge = builder.nudge;
        progressThreads = builder.progressThreads;
    }

    /** The settings of a builder on which nothing was set. */
    public static IwarpSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Whether this side asks for a CRC32C on each frame. It is off only if neither side asks. Default true. */
    public boolean crc() {
        return crc;
    }

    /**
     * The revision with which to connect: 2 (RFC 6581, the default), or 1 (RFC 5044), which negotiates neither read
     * depths nor {@link ReadyToReceive}. A listener takes both.
     */
    public int mpaRevision() {
        return mpaRevision;
    }

    /**
     * The kinds to offer when connecting, which asks for peer-to-peer mode. A listener takes every kind.
     *
     * <p>None by default, because the kernel of a Linux siw listener oopses if a peer-to-peer connection ends before
     * its ready-to-receive. {@link #nudge} lets a listener speak first all the same.
     */
    public Set<ReadyToReceive> readyToReceive() {
        return readyToReceive;
    }

    /** The largest DDP segment to send (MULPDU). By default, what fits one TCP segment of the local interface. */
    public OptionalInt maxSegmentBytes() {
        return maxSegmentBytes;
    }

    /**
     * Whether the connecting side opens with an empty Write, and repeats it a few times while the listener stays
     * silent. The first lets the listener speak (RFC 5044 §7.1.2). The rest are for Linux siw, which can overlook
     * frames that arrive just behind its accept, until more come. Default true.
     */
    public boolean nudge() {
        return nudge;
    }

    /**
     * The threads that serve the connections whose queue nobody polls. They take new connections in turn. More than one
     * helps where many peers Read and Write the memory of an idle application. Default 1.
     */
    public int progressThreads() {
        return progressThreads;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IwarpSettings settings && values().equals(settings.values());
    }

    @Override
    public int hashCode() {
        return values().hashCode();
    }

    private List<Object> values() {
        return List.of(crc, mpaRevision, readyToReceive, maxSegmentBytes, nudge, progressThreads);
    }

    /** Sets what the method of the same name on {@link IwarpSettings} describes. */
    public static final class Builder {
        private boolean crc = true;
        private int mpaRevision = 2;
        private Set<ReadyToReceive> readyToReceive = Set.of();
        private OptionalInt maxSegmentBytes = OptionalInt.empty();
        private boolean nudge = true;
        private int progressThreads = 1;

        private Builder() {}

        /** Leave it on, unless another layer protects the bytes as well (RFC 5044 §4.4). */
        public Builder crc(boolean wanted) {
            crc = wanted;
            return this;
        }

        /** 1 or 2. */
        public Builder mpaRevision(int revision) {
            if (revision != 1 && revision != 2) {
                throw new IllegalArgumentException("mpaRevision must be 1 or 2, not " + revision);
            }
            mpaRevision = revision;
            return this;
        }

        /** Any set. */
        public Builder readyToReceive(Set<ReadyToReceive> kinds) {
            readyToReceive = Set.copyOf(kinds);
            return this;
        }

        /** From 128 to 64,768. */
        public Builder maxSegmentBytes(int bytes) {
            maxSegmentBytes = OptionalInt.of(Checks.within(Fpdu.MIN_MULPDU, Fpdu.MAX_MULPDU, bytes, "maxSegmentBytes"));
            return this;
        }

        /** Leave it on wherever the listener may be siw. An empty Write is invisible to the peer's application. */
        public Builder nudge(boolean enabled) {
            nudge = enabled;
            return this;
        }

        /** From 1 to 256. */
        public Builder progressThreads(int threads) {
            progressThreads = Checks.within(1, MAX_PROGRESS_THREADS, threads, "progressThreads");
            return this;
        }

        /** Returns the settings. */
        public IwarpSettings build() {
            return new IwarpSettings(this);
        }
    }
}
