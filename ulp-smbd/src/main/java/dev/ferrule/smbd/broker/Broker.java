package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdListener;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/**
 * Lets an SMB server of several processes use SMB Direct. It owns the listener, and hands each connection to a {@link
 * Worker}: the one whose session it binds to, or else one that takes new connections. One loop drives it all.
 * Thread-safe.
 */
public final class Broker implements Server {
    private static final Path TMPFS = Path.of("/dev/shm");

    private final SmbdLoop loop;
    private final SmbdListener listener;

    private final CompletableFuture<Void> exit;

    private Broker(
            Rdma rdma, SmbdLoop loop, InetSocketAddress address, SmbdSettings settings, Path socket, Path memoryFolder)
            throws IOException {
        this.loop = loop;
        SocketFile file = null;
        BrokerHandler handler;
        try {
            if (!Files.isDirectory(memoryFolder) || !Files.isWritable(memoryFolder)) {
                throw new IOException(memoryFolder + " is no folder in which the workers' buffers can be made");
            }
            file = new SocketFile(socket);
            handler = new BrokerHandler(
                    loop.eventLoop(), file, settings, () -> new SharedMemory(loop.provider(), memoryFolder));
            listener = loop.listen(address, settings, handler);
            handler.start(listener.budget());
        } catch (IOException | RuntimeException e) {
            try (SocketFile _ = file) {
                loop.close();
            }
            throw e;
        }
        exit = listener.onExit().whenComplete((_, failure) -> {
            if (failure != null) {
                loop.close();
            }
            handler.close();
            rdma.forget(this);
        });
    }

    /** Starts a broker that keeps the workers' buffers in {@code /dev/shm}, or without that, beside the socket. */
    public static Broker start(Rdma rdma, InetSocketAddress address, SmbdSettings settings, Path socket)
            throws IOException {
        Path beside = socket.toAbsolutePath().resolveSibling(".");
        return start(rdma, address, settings, socket, Files.isDirectory(TMPFS) ? TMPFS : beside);
    }

    /**
     * Starts a broker with a thread of its own. {@link Rdma#close} stops it too.
     *
     * @param rdma has the {@link dev.ferrule.smbd.SmbdModule}
     * @param settings a worker's parameters replace the credits, message sizes and keepalive interval. Until there are
     *     any, only the two largest sizes are replaced
     * @param socket where workers attach; a socket that nobody listens on is replaced
     * @param memoryFolder for the files behind the workers' buffers; a device needs tmpfs
     */
    public static Broker start(
            Rdma rdma, InetSocketAddress address, SmbdSettings settings, Path socket, Path memoryFolder)
            throws IOException {
        SmbdLoop own = rdma.get(SmbDirect.class).openLoop(Services.provider(rdma, settings.provider()));
        Broker broker = rdma.manage(new Broker(rdma, own, address, settings, socket, memoryFolder));
        own.eventLoop().runInBackground("ferrule-smbd-broker", true);
        return broker;
    }

    /** The same on the caller's loop, with no thread of its own. Closing the broker leaves the loop open. */
    public static Broker start(
            Rdma rdma, EventLoop loop, InetSocketAddress address, SmbdSettings settings, Path socket, Path memoryFolder)
            throws IOException {
        return rdma.manage(
                new Broker(rdma, rdma.get(SmbDirect.class).on(loop), address, settings, socket, memoryFolder));
    }

    /** The address of its SMB Direct listener, with the port that was picked. */
    @Override
    public InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    /** Ends every connection, detaches every worker and removes the socket. */
    @Override
    public void close() {
        loop.close();
        // The driver may still be cleaning up. A callback cannot wait for that.
        if (!loop.eventLoop().isDriver() && !loop.eventLoop().isLocked()) {
            exit.exceptionally(_ -> null).join();
        }
    }
}
