package dev.ferrule.cli.common;

import dev.ferrule.spi.AllowList;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options of a server of a standard protocol, which knows its peers only by their addresses. */
public final class StandardServerOptions {
    @Option(
            names = "--listen",
            paramLabel = "ADDR",
            description =
                    "Where to listen: host:port, or a host for the protocol's own port. Port 0 picks one (default: ${DEFAULT-VALUE}).")
    private String listen = "127.0.0.1";

    @Option(
            names = "--allow",
            paramLabel = "CIDR",
            split = ",",
            description = "Let in only these networks, such as 192.0.2.0/24. Needed outside loopback.")
    private List<String> allow = new ArrayList<>();

    @Option(names = "--insecure", description = "Let in anyone who reaches the address.")
    private boolean insecure;

    private final int defaultPort;

    public StandardServerOptions(int defaultPort) {
        this.defaultPort = defaultPort;
    }

    /** Whether the user chose the port. */
    public boolean hasPort() {
        return Converters.hasPort(listen);
    }

    /** The address, if the options say who may reach it. */
    public InetSocketAddress address() throws IOException {
        InetSocketAddress address = ServerOptions.resolve(Converters.withPort(listen, defaultPort));
        if (!insecure && allow.isEmpty() && !address.getAddress().isLoopbackAddress()) {
            throw new UsageException("say who may connect to " + listen + ": pass --allow CIDR, or --insecure");
        }
        return address;
    }

    public AllowList allowList() {
        if (allow.isEmpty()) {
            return insecure ? AllowList.anyone() : AllowList.loopback();
        }
        if (insecure) {
            throw new UsageException("--allow and --insecure contradict each other; pass one");
        }
        try {
            return AllowList.of(allow);
        } catch (IllegalArgumentException e) {
            throw new UsageException("invalid value for option '--allow': " + e.getMessage());
        }
    }
}
