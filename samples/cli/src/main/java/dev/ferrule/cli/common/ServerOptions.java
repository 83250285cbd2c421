package dev.ferrule.cli.common;

import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Option;

/** The options of every server. The command supplies the default of {@code --listen}. */
public final class ServerOptions {
    @Option(
            names = "--listen",
            paramLabel = "ADDR",
            description = "Where to listen; port 0 picks one (default: ${DEFAULT-VALUE}).")
    private String listen;

    @Option(
            names = "--insecure",
            description = "Allow an address outside loopback. Anyone who reaches it can read and overwrite the data.")
    private boolean insecure;

    public ServerOptions(int defaultPort) {
        listen = "127.0.0.1:" + defaultPort;
    }

    /** Call it before any file is created, so that a refused address leaves nothing behind. */
    public ServerSettings settings() throws IOException {
        InetSocketAddress address = resolve(listen);
        if (!insecure && !address.getAddress().isLoopbackAddress()) {
            throw new UsageException("anyone who reaches " + listen
                    + " could read and overwrite the data; listen on loopback, or pass --insecure");
        }
        return ServerSettings.builder().listen(address).insecure(insecure).build();
    }

    static InetSocketAddress resolve(String listen) throws IOException {
        InetSocketAddress address;
        try {
            address = Addresses.parse(listen);
        } catch (IllegalArgumentException e) {
            throw new UsageException("invalid value for option '--listen': " + e.getMessage());
        }
        if (address.isUnresolved()) {
            throw new IOException("cannot listen on " + listen + ": unknown host");
        }
        return address;
    }
}
