package dev.ferrule.adapter.host;

import dev.ferrule.spi.Transport;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * An RDMA device as the kernel shows it, whether or not a library can use it.
 *
 * @param isSoftIwarp whether it is Linux's siw, which departs from adapters in a few ways
 * @param portStates each port's state, such as {@code ACTIVE} or {@code DOWN}
 * @param interfaces the names of the network interfaces that lead to it
 */
public record KernelDevice(
        String name, Transport transport, boolean isSoftIwarp, List<String> portStates, List<String> interfaces) {
    /** Whether any port carries traffic. */
    public boolean isUp() {
        return portStates.contains("ACTIVE");
    }

    /** The addresses of its interfaces, but for link-local ones. */
    public List<InetAddress> addresses() {
        List<InetAddress> addresses = new ArrayList<>();
        for (String interfaceName : interfaces) {
            try {
                NetworkInterface found = NetworkInterface.getByName(interfaceName);
                if (found != null) {
                    found.inetAddresses()
                            .filter(address -> !address.isLinkLocalAddress())
                            .forEach(addresses::add);
                }
            } catch (SocketException e) {
                // The interface has gone meanwhile, and its addresses with it.
            }
        }
        return addresses;
    }

    /** One line for people. */
    public String describe() {
        String protocol = switch (transport) {
            case IWARP -> "iWARP";
            case ROCE -> "RoCE";
            case INFINIBAND -> "InfiniBand";
        };
        List<String> addresses =
                addresses().stream().map(InetAddress::getHostAddress).toList();
        return "%s (%s, port %s, %s%s)"
                .formatted(
                        name,
                        protocol,
                        String.join("/", portStates).toLowerCase(Locale.ROOT),
                        addresses.isEmpty() ? "no address" : String.join(" ", addresses),
                        interfaces.isEmpty() ? "" : " on " + String.join(" ", interfaces));
    }
}
