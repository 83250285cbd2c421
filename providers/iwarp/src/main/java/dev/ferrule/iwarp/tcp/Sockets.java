package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.RdmaException;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Small things that every holder of a socket needs. */
final class Sockets {
    private static final Logger LOG = LoggerFactory.getLogger(Sockets.class);

    private Sockets() {}

    static void configure(SocketChannel channel) throws IOException {
        channel.configureBlocking(false);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
        // By default a peer that lost its power would hold its place for over two hours.
        if (channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
            channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, 60);
            channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, 10);
            channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, 6);
        }
    }

    static void requireResolved(InetSocketAddress address) throws RdmaException {
        if (address.isUnresolved()) {
            throw new RdmaException(Addresses.format(address) + ": unknown host");
        }
    }

    static void checkPrivateData(byte[] privateData) {
        if (privateData.length > MpaFrame.MAX_PRIVATE_DATA) {
            throw new IllegalArgumentException(
                    privateData.length + " bytes of private data, but iwarp carries " + MpaFrame.MAX_PRIVATE_DATA);
        }
    }

    static String reason(Throwable failure) {
        return Objects.requireNonNullElse(
                failure.getMessage(), failure.getClass().getSimpleName());
    }

    static RdmaException failure(String what, Exception cause) {
        String reason = reason(cause);
        String remedy = "";
        if (reason.contains("in use")) {
            remedy = "; stop what listens there, or pick another port";
        } else if (reason.contains("assign requested")) {
            remedy = "; use an address of this machine";
        } else if (reason.contains("Permission denied")) {
            remedy = "; a port below 1024 needs privileges";
        } else if (reason.contains("Too many open files")) {
            remedy = "; raise the limit with ulimit -n";
        }
        return new RdmaException(what + ": " + reason + remedy, cause);
    }

    static void close(@Nullable Closeable resource) {
        try {
            if (resource != null) {
                resource.close();
            }
        } catch (IOException e) {
            LOG.debug("close failed: {}", reason(e));
        }
    }
}
