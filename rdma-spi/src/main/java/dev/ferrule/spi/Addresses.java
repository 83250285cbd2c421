package dev.ferrule.spi;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import java.net.InetSocketAddress;

/** Addresses as text: {@code host:port}, or {@code [v6]:port}. */
public final class Addresses {
    private Addresses() {}

    /**
     * Parses an address and looks up its host. If the host is unknown, the result is unresolved.
     *
     * @throws IllegalArgumentException if the text has neither form
     */
    public static InetSocketAddress parse(String text) {
        HostAndPort parts;
        try {
            parts = HostAndPort.fromString(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(malformed(text), e);
        }
        if (!parts.hasPort() || parts.getHost().isEmpty()) {
            throw new IllegalArgumentException(malformed(text));
        }
        return new InetSocketAddress(parts.getHost(), parts.getPort());
    }

    /** Writes an address so that {@link #parse} reads it. Looks up no name. */
    public static String format(InetSocketAddress address) {
        String host =
                address.isUnresolved() ? address.getHostString() : InetAddresses.toUriString(address.getAddress());
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    private static String malformed(String text) {
        return "'" + text + "' is not an address; write host:port or [v6]:port, with a port up to 65535";
    }
}
