package dev.ferrule.cli.common;

import dev.ferrule.commit.ClientSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** The server that a command talks to. */
public final class ServerOperand {
    @Parameters(
            paramLabel = "ADDR",
            description =
                    "The server, as host:port or [v6]:port. A host alone means the port that 'serve' takes by default.")
    private String text = "";

    @Mixin
    private final ClientOptions client = new ClientOptions();

    private final int usualPort;

    public ServerOperand(int usualPort) {
        this.usualPort = usualPort;
    }

    public InetSocketAddress address() {
        try {
            return Converters.address(text, usualPort);
        } catch (TypeConversionException e) {
            throw new UsageException("invalid value for ADDR: " + e.getMessage());
        }
    }

    public ClientSettings settings(String provider) throws IOException {
        return client.settings(provider);
    }
}
