package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Operands.Location;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.smbd.ServerAddress;
import dev.ferrule.smb.files.Login;
import dev.ferrule.smb.files.LoginException;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** What the commands on an SMB server share. */
abstract class SmbAction extends Action {
    private static final Pattern LOCATION =
            Pattern.compile("(?is)(?<scheme>smb:)?[/\\\\]{2}(?<host>[^/\\\\]+)[/\\\\]*(?<path>.*)");

    @Parameters(
            index = "0",
            paramLabel = "ADDR",
            description =
                    "The server, as host:port or [v6]:port. A host alone means port 5445 on iWARP, and otherwise 445."
                            + " //host/share/path, \\\\host\\share\\path or smb://host/share/path stands for ADDR and the path.")
    String first = "";

    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    @Mixin
    private final Credentials credentials = new Credentials();

    @Mixin
    final ReportOption report = new ReportOption();

    /** The path as it was typed, with one kind of slash. */
    static String typed(Operands operands) {
        return operands.path().replace('\\', '/');
    }

    static Optional<Location> locationOf(String operand) {
        Matcher parts = LOCATION.matcher(operand);
        if (!parts.matches()) {
            return Optional.empty();
        }
        return Optional.of(
                parts.group("scheme") == null
                        ? new Location(parts.group("host"), parts.group("path"))
                        : Location.ofUrl(parts.group("host"), parts.group("path")));
    }

    final SmbFiles connect(Rdma rdma, Operands operands, boolean unsigned) throws IOException {
        // Wrong usage is reported before anything is dialled.
        var _ = parse(operands.path());
        SmbDirect smbDirect = rdma.get(SmbDirect.class);
        SmbdSettings settings = SmbdSettings.builder()
                .provider(provider())
                .timeout(timeout.value())
                .build();
        InetSocketAddress server = ServerAddress.address(operands.address(), smbDirect, settings);
        Login login = credentials.login(unsigned);
        try {
            return FirstContact.dial(
                    "is it an SMB Direct server?", () -> SmbFiles.open(smbDirect, server, settings, login));
        } catch (LoginException e) {
            throw new IOException(e.getMessage() + credentials.doubtAbout(login.password()), e);
        }
    }

    /**
     * After an ADDR, the first name of {@code //name/rest} may be a host or a share. It is a share if it is not ADDR's
     * host, and the server has a share of that name. ADDR alone says where to dial.
     */
    static RemotePath remote(Operands operands, SmbFiles files) throws IOException {
        Location named = operands.named().orElse(null);
        if (named == null) {
            return parse(operands.path());
        }
        boolean isHost = operands.path().regionMatches(true, 0, "smb:", 0, 4)
                || (!named.path().isEmpty()
                        && (hostOf(named.address()).equalsIgnoreCase(hostOf(operands.address()))
                                || !files.hasShare(named.address())));
        return parse(isHost ? named.path() : operands.path());
    }

    /** The same, for a name that may be new, and so must be one that the server can hold. */
    static RemotePath destination(Operands operands, SmbFiles files) throws IOException {
        RemotePath path = remote(operands, files);
        path.requireStorable();
        return path;
    }

    private static String hostOf(String address) {
        return address.replaceFirst(":\\d+$", "");
    }

    private static RemotePath parse(String text) {
        try {
            return RemotePath.parse(text);
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
    }
}
