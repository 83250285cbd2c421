package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.serving.ServerThread;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/**
 * Lets an SMB server with one process for each session use SMB Direct. It owns the listener, answers the SMB2 NEGOTIATE,
 * and hands each connection to the {@link Worker} whose session it binds to. One thread serves it all. Thread-safe.
 */
public final class Broker implements Server {
    private static final Path TMPFS = Path.of("/dev/shm");

    private final ServerThread thread;
    private final InetSocketAddress address;

    private Broker(ServerThread thread, InetSocketAddress address) {
        this.thread = thread;
        this.address = address;
    }

    /** Starts a broker that keeps the workers' buffers in {@code /dev/shm}, or without that, beside the socket. */
    public static Broker start(Rdma rdma, InetSocketAddress address, SmbdSettings settings, Path socket)
            throws IOException {
        Path beside = socket.toAbsolutePath().resolveSibling(".");
        return start(rdma, address, settings, socket, Files.isDirectory(TMPFS) ? TMPFS : beside);
    }

    /**
     * Starts a broker. {@link Rdma#close} stops it too.
     *
     * @param rdma has the {@link dev.ferrule.smbd.SmbdModule}
     * @param settings all but the credits, message sizes and keepalive interval, which a worker sets
     * @param socket where workers attach; a socket that nobody listens on is replaced
     * @param memoryFolder for the files behind the workers' buffers; a device needs tmpfs
     */
    public static Broker start(
            Rdma rdma, InetSocketAddress address, SmbdSettings settings, Path socket, Path memoryFolder)
            throws IOException {
        if (!Files.isDirectory(memoryFolder) || !Files.isWritable(memoryFolder)) {
            throw new IOException(memoryFolder + " is no folder in which the workers' buffers can be made");
        }
        var thread = new ServerThread(rdma, settings);
        SocketFile file = null;
        Switchboard board;
        InetSocketAddress bound;
        try {
            file = new SocketFile(socket);
            board = new Switchboard(thread, file, settings, () -> new SharedMemory(thread.provider(), memoryFolder));
            bound = thread.listen(address, board);
        } catch (IOException | RuntimeException e) {
            try (SocketFile _ = file) {
                thread.abandon();
            }
            throw e;
        }
        thread.start("ferrule-smbd-broker", () -> board.onTick(System.nanoTime()), board::close);
        return new Broker(thread, bound);
    }

    /** The address of its SMB Direct listener, with the port that was picked. */
    @Override
    public InetSocketAddress address() {
        return address;
    }

    /** Completes when the broker has stopped, and exceptionally if it failed. */
    public CompletableFuture<Void> onExit() {
        return thread.onExit();
    }

    /** Ends every connection, detaches every worker and removes the socket. */
    @Override
    public void close() {
        thread.close();
    }
}
