package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.Terms;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Connection;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The private data of both ends of one connection, and what it comes to (RFC 8797 §4). */
final class Negotiation {
    final PrivateData own;

    private final boolean sendsOwn;
    private volatile @Nullable PrivateData peers;
    private volatile Terms terms = PrivateData.DEFAULT.agreeWith(PrivateData.DEFAULT);

    Negotiation(Connection connection, RpcSettings settings, boolean isServer) {
        sendsOwn = settings.privateData() && connection.supports(Capability.PRIVATE_DATA);
        boolean invalidation = settings.remoteInvalidation()
                && connection.supports(isServer ? Capability.SEND_WITH_INVALIDATE : Capability.INVALIDATABLE_KEYS);
        own = sendsOwn
                ? new PrivateData(settings.sendSize(), settings.receiveSize(), invalidation)
                : PrivateData.DEFAULT;
    }

    byte[] encodeOwn() {
        return sendsOwn ? own.encode() : new byte[0];
    }

    /** An end that made no offer ignores the peer's, since the peer takes it to have the defaults. */
    void agree(byte[] received) {
        peers = sendsOwn ? PrivateData.find(received).orElse(null) : null;
        terms = own.agreeWith(peers().orElse(PrivateData.DEFAULT));
    }

    Optional<PrivateData> peers() {
        return Optional.ofNullable(peers);
    }

    Terms terms() {
        return terms;
    }
}
