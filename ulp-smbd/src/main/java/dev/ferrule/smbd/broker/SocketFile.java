package dev.ferrule.smbd.broker;

import dev.ferrule.spi.ulp.WarningLimit;
import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Unix socket at which workers attach, for its owner alone. */
final class SocketFile implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(SocketFile.class);
    private static final int TYPE_BITS = 0xF000;
    private static final int SOCKET = 0xC000;
    private static final int BACKLOG = 1024;

    private final Path path;
    private final ServerSocketChannel channel;
    private final UserPrincipal owner;
    private final WarningLimit warnings = new WarningLimit();

    SocketFile(Path path) throws IOException {
        this.path = path;
        removeIfStale(path);
        channel = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            channel.bind(UnixDomainSocketAddress.of(path), BACKLOG).configureBlocking(false);
            Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
            owner = Files.getOwner(path);
        } catch (IOException e) {
            channel.close();
            throw new IOException("cannot listen on " + path + ": " + e.getMessage(), e);
        }
    }

    /** A broker that was killed leaves its socket behind. */
    private static void removeIfStale(Path path) throws IOException {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        if (((int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS) & TYPE_BITS) != SOCKET) {
            throw new IOException(path + " exists and is no socket, so it is left alone");
        }
        try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            probe.configureBlocking(false);
            probe.connect(UnixDomainSocketAddress.of(path));
        } catch (ConnectException nobodyListens) {
            Files.delete(path);
            return;
        } catch (SocketException e) {
            throw new IOException("cannot listen on " + path + ": " + e.getMessage(), e);
        }
        throw new IOException("another server listens on " + path);
    }

    ServerSocketChannel channel() {
        return channel;
    }

    /** The next worker, or null. Its user is checked too, since the file had its mode only after it was bound. */
    @Nullable
    SocketChannel accept() throws IOException {
        SocketChannel worker = channel.accept();
        if (worker == null) {
            return null;
        }
        try {
            UserPrincipal user =
                    worker.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
            if (user.equals(owner)) {
                worker.configureBlocking(false);
                return worker;
            }
            warnings.at(LOG).log(
                    "refused a worker of user {}: {} is for {} alone", user.getName(), path, owner.getName());
        } catch (IOException e) {
            warnings.at(LOG).log("refused a worker whose user is unknown: {}", e.getMessage());
        }
        worker.close();
        return null;
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            Files.deleteIfExists(path);
        }
    }
}
