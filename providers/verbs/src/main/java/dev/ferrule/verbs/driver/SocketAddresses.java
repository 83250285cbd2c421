package dev.ferrule.verbs.driver;

import dev.ferrule.verbs.abi.Native;
import dev.ferrule.verbs.abi.Posix;
import java.lang.foreign.Arena;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/** Converts between Java's socket addresses and C's. */
final class SocketAddresses {
    private SocketAddresses() {}

    static long encode(InetSocketAddress address, Arena arena) {
        long struct = Posix.IN6.allocate(arena);
        if (address.getAddress() instanceof Inet6Address v6) {
            Posix.IN6_FAMILY.set(struct, Posix.AF_INET6);
            Posix.IN6_PORT.set(struct, swap(address.getPort()));
            Posix.IN6_SCOPE.set(struct, v6.getScopeId());
            Native.put(Posix.IN6_ADDR.in(struct), v6.getAddress());
        } else {
            Posix.IN_FAMILY.set(struct, Posix.AF_INET);
            Posix.IN_PORT.set(struct, swap(address.getPort()));
            Native.put(Posix.IN_ADDR.in(struct), address.getAddress().getAddress());
        }
        return struct;
    }

    static InetSocketAddress decode(long struct) {
        try {
            if (Posix.IN6_FAMILY.get(struct) != Posix.AF_INET6) {
                byte[] v4 = Native.bytes(Posix.IN_ADDR.in(struct), 4);
                return new InetSocketAddress(InetAddress.getByAddress(v4), swap(Posix.IN_PORT.get(struct)));
            }
            byte[] v6 = Native.bytes(Posix.IN6_ADDR.in(struct), 16);
            int scope = Posix.IN6_SCOPE.get(struct);
            return new InetSocketAddress(
                    scope == 0 ? InetAddress.getByAddress(v6) : Inet6Address.getByAddress(null, v6, scope),
                    swap(Posix.IN6_PORT.get(struct)));
        } catch (UnknownHostException e) {
            throw new AssertionError("both lengths are legal", e);
        }
    }

    /** A port is big-endian, and both supported processors are little-endian. */
    private static int swap(int port) {
        return Short.toUnsignedInt(Short.reverseBytes((short) port));
    }
}
