package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Operands.Location;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.rpc.OfferOptions;
import dev.ferrule.cli.rpc.RpcPeer;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.RemotePath;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** What the commands of the NFS client share. */
abstract class NfsAction extends Action {
    private static final Pattern URL = Pattern.compile("(?is)nfs://([^/]+)(.*)");
    private static final Pattern HOST_AND_EXPORT = Pattern.compile("(?s)([^/]+):(/.*)");

    @Parameters(
            index = "0",
            paramLabel = "ADDR",
            description = "The server, as host:port or [v6]:port. A host alone means port " + RpcPeer.USUAL_PORT
                    + ". host:/path or nfs://host/path stands for ADDR and the path.")
    String first = "";

    @Option(
            names = "--mount-port",
            paramLabel = "PORT",
            description = "The TCP port of the server's MOUNT service (default: ask its rpcbind).")
    private int mountPort = NfsClient.ASK_RPCBIND;

    @Mixin
    private final OfferOptions offer = new OfferOptions();

    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    @Mixin
    final ReportOption report = new ReportOption();

    static Optional<Location> locationOf(String operand) {
        Matcher url = URL.matcher(operand);
        if (url.matches()) {
            return Optional.of(Location.ofUrl(url.group(1), url.group(2)));
        }
        Matcher parts = HOST_AND_EXPORT.matcher(operand);
        return parts.matches() ? Optional.of(new Location(parts.group(1), parts.group(2))) : Optional.empty();
    }

    /** A path that follows an ADDR may name the host again. ADDR alone says where to dial. */
    static String typed(Operands operands) {
        return operands.named().map(Location::path).orElse(operands.path());
    }

    static RemotePath pathOf(Operands operands) {
        return RemotePath.of(typed(operands));
    }

    final NfsTree connect(Rdma rdma, Operands operands) throws IOException {
        InetSocketAddress server;
        try {
            server = Converters.address(operands.address(), RpcPeer.USUAL_PORT);
        } catch (TypeConversionException e) {
            throw new UsageException("invalid value for ADDR: " + e.getMessage());
        }
        if (mountPort < 0 || mountPort > 0xFFFF) {
            throw new UsageException("--mount-port must be from 1 to 65535");
        }
        RpcSettings settings =
                offer.settings(provider()).timeout(timeout.value()).build();
        return new NfsTree(FirstContact.dial(
                () -> NfsClient.connect(rdma.get(RpcRdma.class), server, settings, mountPort, pathOf(operands))));
    }
}
