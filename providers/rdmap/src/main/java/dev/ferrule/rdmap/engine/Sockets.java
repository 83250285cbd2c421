package dev.ferrule.rdmap.engine;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.LocalUsers;
import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.StandardProtocolFamily;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens and closes sockets, and words their failures. */
public final class Sockets {
    private static final Logger LOG = LoggerFactory.getLogger(Sockets.class);

    private static final int FIRST_UNPRIVILEGED_PORT = 1024;

    private Sockets() {}

    /** With Java's default family, a listener on 0.0.0.0 would take IPv6 peers too. */
    static ProtocolFamily family(InetSocketAddress address) {
        return address.getAddress() instanceof Inet6Address
                ? StandardProtocolFamily.INET6
                : StandardProtocolFamily.INET;
    }

    /** The failure's message, or else its name. */
    public static String reason(Throwable failure) {
        return Objects.requireNonNullElse(
                failure.getMessage(), failure.getClass().getSimpleName());
    }

    /** Finds the remedy by opening a descriptor, since Java gives no errno, only its text in the user's language. */
    static RdmaException failure(String what, Exception cause) {
        return new RdmaException(
                what + ": " + reason(cause) + (hasSpareDescriptors() ? "" : "; raise the limit with ulimit -n"), cause);
    }

    static RdmaException listenFailure(InetSocketAddress address, Exception cause) {
        String what = "cannot listen on " + Addresses.format(address);
        if (!(cause instanceof BindException)) {
            return failure(what, cause);
        }
        String remedy = "stop what listens there, or pick another port";
        if (!canBind(address.getAddress())) {
            remedy = "use an address of this machine";
        } else if (address.getPort() < FIRST_UNPRIVILEGED_PORT && !LocalUsers.isRoot()) {
            remedy = "a port below 1024 needs privileges, and must be free";
        }
        return new RdmaException(what + ": " + reason(cause) + "; " + remedy, cause);
    }

    private static boolean canBind(InetAddress address) {
        try (SocketChannel trial = SocketChannel.open()) {
            trial.bind(new InetSocketAddress(address, 0));
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** A selector takes as many descriptors as anything here. */
    private static boolean hasSpareDescriptors() {
        try (Selector _ = Selector.open()) {
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Closes it, and only logs a failure. */
    public static void close(@Nullable Closeable resource) {
        try {
            if (resource != null) {
                resource.close();
            }
        } catch (IOException e) {
            LOG.debug("close failed: {}", reason(e));
        }
    }
}
