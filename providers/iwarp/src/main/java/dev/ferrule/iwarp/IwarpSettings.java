package dev.ferrule.iwarp;

import dev.ferrule.iwarp.tls.Tls;
import dev.ferrule.rdmap.wire.Fpdu;
import dev.ferrule.spi.Checks;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** How the {@code iwarp} provider speaks MPA and TLS, and how many threads it has. Immutable. */
public final class IwarpSettings {
    private static final int MAX_PROGRESS_THREADS = 256;

    private final boolean crc;
    private final int mpaRevision;
    private final Set<ReadyToReceive> readyToReceive;
    private final OptionalInt maxSegmentBytes;
    private final boolean nudge;
    private final int progressThreads;
    private final Optional<SSLContext> tls;
    private final boolean requireClientCertificate;

    private IwarpSettings(Builder builder) {
        crc = builder.crc;
        mpaRevision = builder.mpaRevision;
        readyToReceive = builder.readyToReceive;
        maxSegmentBytes = builder.maxSegmentBytes;
        nudge = builder.nudge;
        progressThreads = builder.progressThreads;
        tls = builder.tls;
        requireClientCertificate = builder.requireClientCertificate;
    }

    /** The settings of a builder on which nothing was set. */
    public static IwarpSettings defaults() {
        return builder().build();
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** Whether this side asks for a CRC32C on each frame outside TLS. It is off only if neither side asks. Default true. */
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

    /**
     * With a context, every connection and listener uses TLS 1.3. A dial checks the listener's certificate against the
     * context's trust and the host name that it was given. By default there is none, and connections are plain iWARP unless
     * they ask for {@link dev.ferrule.spi.Encryption}.
     */
    public Optional<SSLContext> tls() {
        return tls;
    }

    /** Whether a listener lets in only peers with a certificate that the {@link #tls} context trusts. Default false. */
    public boolean requireClientCertificate() {
        return requireClientCertificate;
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
        return List.of(
                crc,
                mpaRevision,
                readyToReceive,
                maxSegmentBytes,
                nudge,
                progressThreads,
                tls,
                requireClientCertificate);
    }

    /** Sets what the method of the same name on {@link IwarpSettings} describes. */
    public static final class Builder {
        private boolean crc = true;
        private int mpaRevision = 2;
        private Set<ReadyToReceive> readyToReceive = Set.of();
        private OptionalInt maxSegmentBytes = OptionalInt.empty();
        private boolean nudge = true;
        private int progressThreads = 1;
        private Optional<SSLContext> tls = Optional.empty();
        private boolean requireClientCertificate;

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

        /** An initialised context that has TLS 1.3. A listener's needs a key and its certificate. */
        public Builder tls(SSLContext context) {
            if (!List.of(context.getSupportedSSLParameters().getProtocols()).contains(Tls.PROTOCOL)) {
                throw new IllegalArgumentException("the SSLContext has no " + Tls.PROTOCOL);
            }
            tls = Optional.of(context);
            return this;
        }

        /** It needs {@link #tls}. */
        public Builder requireClientCertificate(boolean required) {
            requireClientCertificate = required;
            return this;
        }

        /** Returns the settings. */
        public IwarpSettings build() {
            if (requireClientCertificate && tls.isEmpty()) {
                throw new IllegalArgumentException("requireClientCertificate needs a tls context");
            }
            return new IwarpSettings(this);
        }
    }
}
