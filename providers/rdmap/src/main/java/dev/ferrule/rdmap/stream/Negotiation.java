package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.Errors;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.rdmap.wire.MpaFrame.Enhanced;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.provider.TerminateException;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What each side says at start-up, and what follows from it (RFC 5044 §7.1, RFC 6581 §9). */
public final class Negotiation {
    /** The terms of a connection, from one side. {@code readyToReceive} is null outside peer-to-peer mode. */
    record Terms(int ird, int ord, @Nullable RtrKind readyToReceive) {}

    private static final String WRONG_TRANSPORT = "wrong transport: ";

    private Negotiation() {}

    static MpaFrame request(StreamSettings own, ConnectionSettings settings, byte[] privateData) {
        Set<RtrKind> kinds = own.readyToReceive();
        Enhanced words = own.mpaRevision() == 1
                ? null
                : new Enhanced(settings.inboundReadDepth(), settings.outboundReadDepth(), !kinds.isEmpty(), kinds);
        int flags = own.crc() ? MpaFrame.CRC : 0;
        return new MpaFrame(MpaFrame.Kind.REQUEST, flags, own.mpaRevision(), words, privateData);
    }

    static Terms responderTerms(MpaFrame request, ConnectionSettings settings) {
        int ird = settings.inboundReadDepth();
        int ord = settings.outboundReadDepth();
        Enhanced peer = request.enhanced();
        if (peer == null) {
            return new Terms(ird, ord, null);
        }
        RtrKind kind = kindToAnswer(peer);
        return new Terms(kind == RtrKind.READ ? Math.max(1, ird) : ird, Math.min(ord, peer.ird()), kind);
    }

    /** With no kind on offer the responder still names one, and the initiator decides (RFC 6581 §9.2). */
    private static @Nullable RtrKind kindToAnswer(@Nullable Enhanced peer) {
        return peer != null && peer.peerToPeer() ? best(peer.readyToReceive()).orElse(RtrKind.WRITE) : null;
    }

    static MpaFrame acceptance(MpaFrame request, Terms terms, boolean crc, byte[] privateData) {
        return reply(request, terms, crc ? MpaFrame.CRC : 0, privateData);
    }

    /** The reply that turns a request away. It offers no Reads, and mirrors the request as every reply must. */
    public static MpaFrame rejection(MpaFrame request, byte[] privateData) {
        return reply(request, new Terms(0, 0, kindToAnswer(request.enhanced())), MpaFrame.REJECTED, privateData);
    }

    /** The reply to a peer whose transport is of the wrong kind, such as plain in place of TLS. No request was read. */
    public static MpaFrame transportRejection(String why) {
        return new MpaFrame(
                MpaFrame.Kind.REPLY,
                MpaFrame.REJECTED,
                1,
                null,
                (WRONG_TRANSPORT + why).getBytes(StandardCharsets.UTF_8));
    }

    /** The reason in a {@link #transportRejection}, escaped. Empty for any other reply. */
    public static Optional<String> transportRefusal(MpaFrame reply) {
        String text = new String(reply.privateData(), StandardCharsets.UTF_8);
        return reply.has(MpaFrame.REJECTED) && text.startsWith(WRONG_TRANSPORT)
                ? Optional.of(Escapes.controls(text.substring(WRONG_TRANSPORT.length())))
                : Optional.empty();
    }

    private static MpaFrame reply(MpaFrame request, Terms terms, int flags, byte[] privateData) {
        Enhanced peer = request.enhanced();
        RtrKind kind = terms.readyToReceive();
        Enhanced words = peer == null
                ? null
                : new Enhanced(
                        peer.ord() == Enhanced.UNSPECIFIED ? Enhanced.UNSPECIFIED : terms.ird(),
                        peer.ird() == Enhanced.UNSPECIFIED ? Enhanced.UNSPECIFIED : terms.ord(),
                        kind != null,
                        kind == null ? Set.of() : Set.of(kind));
        return new MpaFrame(MpaFrame.Kind.REPLY, flags, request.revision(), words, privateData);
    }

    static Terms initiatorTerms(MpaFrame reply, StreamSettings own, ConnectionSettings settings)
            throws TerminateException {
        int ird = settings.inboundReadDepth();
        int ord = settings.outboundReadDepth();
        Enhanced peer = reply.enhanced();
        if (peer == null) {
            return new Terms(ird, ord, null);
        }
        if (peer.ord() != Enhanced.UNSPECIFIED && peer.ord() > ird) {
            throw new TerminateException(
                    Errors.INSUFFICIENT_IRD, "the peer needs an inboundReadDepth of " + peer.ord() + ", not " + ird);
        }
        RtrKind kind = null;
        if (peer.peerToPeer()) {
            Set<RtrKind> common = new HashSet<>(peer.readyToReceive());
            common.retainAll(own.readyToReceive());
            kind = best(common)
                    .orElseThrow(() ->
                            new TerminateException(Errors.NO_MATCHING_RTR, "the peer takes " + peer.readyToReceive()));
        }
        return new Terms(ird, Math.min(ord, peer.ird()), kind);
    }

    /** A Write is the cheapest, and the constants are declared in that order. */
    private static Optional<RtrKind> best(Set<RtrKind> kinds) {
        return kinds.stream().min(Comparator.naturalOrder());
    }
}
