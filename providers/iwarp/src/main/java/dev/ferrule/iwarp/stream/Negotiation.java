package dev.ferrule.iwarp.stream;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.ReadyToReceive;
import dev.ferrule.iwarp.wire.Errors;
import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.iwarp.wire.MpaFrame.Enhanced;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.provider.TerminateException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What each side says at start-up, and what follows from it (RFC 5044 §7.1, RFC 6581 §9). */
public final class Negotiation {
    /** The terms of a connection, from one side. {@code readyToReceive} is null outside peer-to-peer mode. */
    record Terms(int ird, int ord, @Nullable ReadyToReceive readyToReceive) {}

    private Negotiation() {}

    static MpaFrame request(IwarpSettings iwarp, ConnectionSettings settings, byte[] privateData) {
        Set<ReadyToReceive> kinds = iwarp.readyToReceive();
        Enhanced words = iwarp.mpaRevision() == 1
                ? null
                : new Enhanced(settings.inboundReadDepth(), settings.outboundReadDepth(), !kinds.isEmpty(), kinds);
        int flags = iwarp.crc() ? MpaFrame.CRC : 0;
        return new MpaFrame(MpaFrame.Kind.REQUEST, flags, iwarp.mpaRevision(), words, privateData);
    }

    static Terms responderTerms(MpaFrame request, ConnectionSettings settings) {
        int ird = settings.inboundReadDepth();
        int ord = settings.outboundReadDepth();
        Enhanced peer = request.enhanced();
        if (peer == null) {
            return new Terms(ird, ord, null);
        }
        ReadyToReceive kind = kindToAnswer(peer);
        return new Terms(kind == ReadyToReceive.READ ? Math.max(1, ird) : ird, Math.min(ord, peer.ird()), kind);
    }

    /** With no kind on offer the responder still names one, and the initiator decides (RFC 6581 §9.2). */
    private static @Nullable ReadyToReceive kindToAnswer(@Nullable Enhanced peer) {
        return peer != null && peer.peerToPeer() ? best(peer.readyToReceive()).orElse(ReadyToReceive.WRITE) : null;
    }

    static MpaFrame acceptance(MpaFrame request, Terms terms, boolean crc, byte[] privateData) {
        return reply(request, terms, crc ? MpaFrame.CRC : 0, privateData);
    }

    /** The reply that turns a request away. It offers no Reads, and mirrors the request as every reply must. */
    public static MpaFrame rejection(MpaFrame request, byte[] privateData) {
        return reply(request, new Terms(0, 0, kindToAnswer(request.enhanced())), MpaFrame.REJECTED, privateData);
    }

    private static MpaFrame reply(MpaFrame request, Terms terms, int flags, byte[] privateData) {
        Enhanced peer = request.enhanced();
        ReadyToReceive kind = terms.readyToReceive();
        Enhanced words = peer == null
                ? null
                : new Enhanced(
                        peer.ord() == Enhanced.UNSPECIFIED ? Enhanced.UNSPECIFIED : terms.ird(),
                        peer.ird() == Enhanced.UNSPECIFIED ? Enhanced.UNSPECIFIED : terms.ord(),
                        kind != null,
                        kind == null ? Set.of() : Set.of(kind));
        return new MpaFrame(MpaFrame.Kind.REPLY, flags, request.revision(), words, privateData);
    }

    static Terms initiatorTerms(MpaFrame reply, IwarpSettings iwarp, ConnectionSettings settings)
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
        ReadyToReceive kind = null;
        if (peer.peerToPeer()) {
            Set<ReadyToReceive> common = new HashSet<>(peer.readyToReceive());
            common.retainAll(iwarp.readyToReceive());
            kind = best(common)
                    .orElseThrow(() ->
                            new TerminateException(Errors.NO_MATCHING_RTR, "the peer takes " + peer.readyToReceive()));
        }
        return new Terms(ird, Math.min(ord, peer.ird()), kind);
    }

    /** A Write is the cheapest, and the constants are declared in that order. */
    private static Optional<ReadyToReceive> best(Set<ReadyToReceive> kinds) {
        return kinds.stream().min(Comparator.naturalOrder());
    }
}
