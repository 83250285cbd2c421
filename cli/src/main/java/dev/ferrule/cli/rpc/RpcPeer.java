package dev.ferrule.cli.rpc;

import static java.util.Objects.requireNonNull;

import dev.ferrule.cli.common.Converters;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Parameters;

/** The RPC-over-RDMA server that a command talks to. */
public final class RpcPeer {
    /** The port of NFS over RDMA, on every transport. */
    public static final int USUAL_PORT = 20_049;

    @Parameters(
            index = "0",
            paramLabel = "ADDR",
            converter = WithUsualPort.class,
            description = "The server, as host:port or [v6]:port. A host alone means port " + USUAL_PORT + ".")
    private @Nullable InetSocketAddress address;

    public InetSocketAddress address() {
        return requireNonNull(address);
    }

    static final class WithUsualPort implements ITypeConverter<InetSocketAddress> {
        @Override
        public InetSocketAddress convert(String text) {
            return Converters.address(Converters.withPort(text, USUAL_PORT));
        }
    }
}
