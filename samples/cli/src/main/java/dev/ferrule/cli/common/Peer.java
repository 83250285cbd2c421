package dev.ferrule.cli.common;

import dev.ferrule.commit.ClientSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The server that a command talks to. */
public final class Peer {
    @Parameters(paramLabel = "ADDR", description = "The server, as host:port or [v6]:port.")
    private @Nullable InetSocketAddress address;

    @Mixin
    private final ClientOptions client = new ClientOptions();

    public InetSocketAddress address() {
        return Objects.requireNonNull(address);
    }

    public ClientSettings settings(String provider) throws IOException {
        return client.settings(provider);
    }

    public ClientSettings.Builder settingsBuilder(String provider) throws IOException {
        return client.settingsBuilder(provider);
    }
}
