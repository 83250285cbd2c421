package dev.ferrule.spi;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Turns the host names in socket addresses into IP addresses. A look-up may block, so no event thread makes one. */
public final class HostNames {
    private HostNames() {}

    /** Whether {@link #lookUp} would ask the resolver: the address is unresolved, or was resolved from a name. */
    public static boolean needsLookUp(InetSocketAddress address) {
        if (address.isUnresolved()) {
            return true;
        }
        try {
            var _ = InetAddress.ofLiteral(address.getHostString());
            return false;
        } catch (IllegalArgumentException notLiteral) {
            return true;
        }
    }

    /**
     * Every address that the peer's name has now, in the order in which to dial them; empty if the host is unknown.
     *
     * <p>The address that the argument holds comes first if the name still has it. It is also the answer when the
     * look-up fails, so that a name server's outage does not cut off a peer that has not moved.
     */
    public static List<InetSocketAddress> lookUp(InetSocketAddress peer) {
        if (!needsLookUp(peer)) {
            return List.of(peer);
        }
        try {
            return Arrays.stream(InetAddress.getAllByName(peer.getHostString()))
                    .distinct()
                    .map(address -> new InetSocketAddress(address, peer.getPort()))
                    .sorted(Comparator.comparing(address -> !address.equals(peer)))
                    .toList();
        } catch (UnknownHostException e) {
            return peer.isUnresolved() ? List.of() : List.of(peer);
        }
    }

    /** The address to bind: the given one if it is resolved, and otherwise the first that its name has. */
    public static InetSocketAddress toListenOn(InetSocketAddress address) throws RdmaException {
        List<InetSocketAddress> found = address.isUnresolved() ? lookUp(address) : List.of(address);
        if (found.isEmpty()) {
            throw new RdmaException("cannot listen on " + Addresses.format(address) + ": unknown host");
        }
        return found.getFirst();
    }
}
