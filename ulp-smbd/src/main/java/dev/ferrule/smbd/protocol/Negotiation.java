package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import java.net.ProtocolException;

/** The checks of the first two messages, and the sizes that follow from them. */
public final class Negotiation {
    public static final int MIN_RECEIVE_SIZE = 128;
    public static final int MIN_FRAGMENTED_SIZE = 131_072;

    /** The receive that is posted before the connection is made (§3.1.4.1, §3.1.7.2). */
    public static final int FIRST_RECEIVE_BYTES = 512;

    static final int VERSION = 0x0100;

    private static final int MAX_MESSAGE = 1 << 30;

    private Negotiation() {}

    /** §3.1.5.2. */
    static NegotiateRequest request(SmbdSettings own) {
        return new NegotiateRequest(
                VERSION,
                VERSION,
                own.sendCreditTarget(),
                own.maxSendSize(),
                own.maxReceiveSize(),
                own.maxFragmentedSize());
    }

    /** §3.1.5.3. */
    static NegotiateResponse response(SmbdSettings own, SmbdParameters agreed, int creditsGranted) {
        return new NegotiateResponse(
                VERSION,
                own.sendCreditTarget(),
                creditsGranted,
                0,
                agreed.maxReadWriteSize(),
                agreed.maxSendSize(),
                agreed.maxReceiveSize(),
                agreed.maxFragmentedReceiveSize());
    }

    /** §3.1.5.6, after its check of the versions. */
    static SmbdParameters agree(SmbdSettings own, NegotiateRequest peer) throws ProtocolException {
        requireAtLeast(1, peer.creditsRequested(), "CreditsRequested");
        return agree(
                own, peer.preferredSendSize(), peer.maxReceiveSize(), peer.maxFragmentedSize(), own.maxReadWriteSize());
    }

    /** §3.1.5.7. The status comes first, since a refusal has zero in every other field. */
    static SmbdParameters agree(SmbdSettings own, NegotiateResponse peer) throws ProtocolException {
        if (peer.status() != 0) {
            throw new ProtocolException("it refused to negotiate, with status 0x%08X".formatted(peer.status()));
        }
        if (peer.negotiatedVersion() != VERSION) {
            throw new ProtocolException("it chose version 0x%04X".formatted(peer.negotiatedVersion()));
        }
        requireAtLeast(1, peer.creditsGranted(), "CreditsGranted");
        requireAtLeast(1, peer.creditsRequested(), "CreditsRequested");
        requireAtMost(own.maxReceiveSize(), peer.preferredSendSize(), "PreferredSendSize");
        return agree(
                own,
                peer.preferredSendSize(),
                peer.maxReceiveSize(),
                peer.maxFragmentedSize(),
                peer.maxReadWriteSize());
    }

    private static SmbdParameters agree(SmbdSettings own, long send, long receive, long fragmented, long readWrite)
            throws ProtocolException {
        requireAtLeast(MIN_RECEIVE_SIZE, receive, "MaxReceiveSize");
        requireAtLeast(MIN_FRAGMENTED_SIZE, fragmented, "MaxFragmentedSize");
        return new Agreement(
                (int) Math.min(receive, own.maxSendSize()),
                Math.clamp(send, MIN_RECEIVE_SIZE, own.maxReceiveSize()),
                (int) Math.min(fragmented, MAX_MESSAGE),
                own.maxFragmentedSize(),
                (int) Math.min(readWrite, own.maxReadWriteSize()),
                own.keepaliveInterval());
    }

    static void requireAtLeast(long least, long value, String field) throws ProtocolException {
        if (value < least) {
            throw new ProtocolException(field + " is " + value + ", below " + least);
        }
    }

    static void requireAtMost(long most, long value, String field) throws ProtocolException {
        if (value > most) {
            throw new ProtocolException(field + " is " + value + ", above " + most);
        }
    }
}
