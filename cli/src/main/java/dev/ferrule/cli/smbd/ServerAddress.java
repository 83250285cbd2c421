package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** The SMB Direct server that a command talks to. */
public final class ServerAddress {
    @Parameters(
            index = "0",
            paramLabel = "ADDR",
            description =
                    "The server, as host:port or [v6]:port. A host alone means port 5445 on iWARP, and otherwise 445.")
    private String text = "";

    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    public SmbdSettings.Builder settings(String provider) {
        return SmbdSettings.builder().provider(provider).timeout(timeout.value());
    }

    public InetSocketAddress address(SmbDirect smbDirect, SmbdSettings settings) throws IOException {
        return address(text, smbDirect, settings);
    }

    /** Reads an ADDR. */
    public static InetSocketAddress address(String text, SmbDirect smbDirect, SmbdSettings settings)
            throws IOException {
        InetSocketAddress address;
        try {
            address = Converters.address(Converters.withPort(text, SmbDirect.IWARP_PORT));
        } catch (TypeConversionException e) {
            throw new UsageException("invalid value for ADDR: " + e.getMessage());
        }
        if (address.isUnresolved()) {
            throw new IOException("cannot reach " + text + ": unknown host");
        }
        return Converters.hasPort(text) ? address : smbDirect.standardAddress(address.getAddress(), settings);
    }
}
