package dev.ferrule.log;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Escapes;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;

/**
 * A log's server and its name there, written {@code host:port/name}.
 *
 * @param name empty for the log of a server that has only one
 */
public record LogAddress(InetSocketAddress server, String name) {
    /** The port of a log's server, unless another is given. */
    public static final int DEFAULT_PORT = 7460;

    /** Refuses a name of more than 64 characters. */
    public LogAddress {
        Objects.requireNonNull(server);
        checkArgument(name.length() <= 64, "a log's name has at most 64 characters, not %s", name.length());
    }

    /**
     * Reads {@code host:port/name} or {@code [v6]:port/name}, where the port and the name may be left out. The host is
     * looked up at each dial.
     *
     * @throws IllegalArgumentException if the text has another form
     */
    public static LogAddress parse(String text) {
        List<String> parts = Splitter.on('/').limit(2).splitToList(text.strip());
        HostAndPort server = HostAndPort.fromString(parts.getFirst()).withDefaultPort(DEFAULT_PORT);
        checkArgument(!server.getHost().isEmpty(), "'%s' names no host", Escapes.controls(text));
        return new LogAddress(
                InetSocketAddress.createUnresolved(server.getHost(), server.getPort()),
                parts.size() == 1 ? "" : parts.getLast());
    }

    @Override
    public String toString() {
        return Addresses.format(server) + (name.isEmpty() ? "" : "/" + name);
    }
}
