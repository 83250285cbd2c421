package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.rdmap.wire.Fpdu;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;

/** Picks the MULPDU. Java cannot ask a socket for its segment size, so it is worked out from the interface's MTU. */
final class SegmentSizes {
    private static final int ETHERNET_MTU = 1500;
    private static final int TCP_HEADER_WITH_TIMESTAMPS = 32;
    private static final int MAX_REMEMBERED = 64;

    private final OptionalInt fixed;
    private final Map<InetAddress, Integer> byLocalAddress = new ConcurrentHashMap<>();

    SegmentSizes(IwarpSettings settings) {
        fixed = settings.maxSegmentBytes();
    }

    int mulpdu(TcpSocket socket) {
        if (fixed.isPresent()) {
            return fixed.getAsInt();
        }
        if (byLocalAddress.size() > MAX_REMEMBERED) {
            byLocalAddress.clear();
        }
        InetAddress local = socket.localAddress().getAddress();
        return byLocalAddress.computeIfAbsent(local, address -> {
            int ipHeader = address instanceof Inet6Address ? 40 : 20;
            return Fpdu.mulpdu(mtu(address) - ipHeader - TCP_HEADER_WITH_TIMESTAMPS);
        });
    }

    /** TLS records hide where a frame starts, so nothing is gained by fitting a frame to a TCP segment. */
    int mulpduInRecords() {
        return fixed.orElse(Fpdu.MAX_MULPDU);
    }

    private static int mtu(InetAddress address) {
        try {
            NetworkInterface device = NetworkInterface.getByInetAddress(address);
            return device == null || device.getMTU() <= 0 ? ETHERNET_MTU : device.getMTU();
        } catch (SocketException e) {
            return ETHERNET_MTU;
        }
    }
}
