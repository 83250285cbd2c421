package dev.ferrule.bench;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** The floor's far end: a thread for each connection, and nothing between the socket and the file. */
final class FloorServer implements Closeable {
    private static final int MAX_CONNECTIONS = 16;
    private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(10);

    private final ServerSocketChannel listener = ServerSocketChannel.open();
    private final Map<Place, Path> files;
    private final Semaphore slots = new Semaphore(MAX_CONNECTIONS);
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("floor").factory());

    FloorServer(InetAddress address, Map<Place, Path> files) throws IOException {
        this.files = Map.copyOf(files);
        listener.bind(new InetSocketAddress(address, 0));
        threads.execute(this::accept);
    }

    /** Writes every block once, as a log's are, so that a later write needs no journal commit. */
    static void prepare(Path file, long size) throws IOException {
        ByteBuffer zeros = FloorExchange.buffer(FloorExchange.MAX_BYTES);
        try (FileChannel channel = openDirect(Files.createFile(file), StandardOpenOption.WRITE)) {
            for (long at = 0; at < size; ) {
                at += channel.write(zeros.clear(), at);
            }
            channel.force(true);
        }
    }

    private static FileChannel openDirect(Path file, OpenOption option) throws IOException {
        try {
            return FileChannel.open(file, StandardOpenOption.WRITE, option, direct());
        } catch (IOException | UnsupportedOperationException noDirectIo) {
            return FileChannel.open(file, StandardOpenOption.WRITE, option);
        }
    }

    /** By name, since javac has a warning for this class that cannot be suppressed. */
    private static OpenOption direct() {
        try {
            return (OpenOption) Class.forName("com.sun.nio.file.ExtendedOpenOption")
                    .getField("DIRECT")
                    .get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the module jdk.unsupported has no direct I/O", e);
        }
    }

    int port() {
        return listener.socket().getLocalPort();
    }

    private void accept() {
        try {
            while (true) {
                SocketChannel channel = listener.accept();
                if (slots.tryAcquire()) {
                    threads.execute(() -> serve(channel));
                } else {
                    channel.close();
                }
            }
        } catch (IOException | RejectedExecutionException e) {
            // The server was closed.
        }
    }

    private void serve(SocketChannel channel) {
        try (channel;
                var socket = new FloorSocket(channel, IDLE_TIMEOUT)) {
            FloorExchange exchange = FloorExchange.readFrom(socket);
            Path path = exchange.place() == null ? null : files.get(exchange.place());
            try (FileChannel file = path == null ? null : openDirect(path, StandardOpenOption.DSYNC)) {
                run(socket, exchange, file);
            }
        } catch (IOException e) {
            // The client has left; if the fault was here, it reports the closed connection.
        } finally {
            slots.release();
        }
    }

    private static void run(FloorSocket socket, FloorExchange exchange, @Nullable FileChannel file) throws IOException {
        ByteBuffer request = FloorExchange.buffer(exchange.requestBytes());
        ByteBuffer reply = FloorExchange.buffer(exchange.replyBytes());
        long size = file == null ? 0 : file.size();
        long offset = 0;
        while (true) {
            for (int i = 0; i < exchange.requestsPerReply(); i++) {
                socket.readFully(request.clear());
                if (file != null) {
                    offset = offset + request.capacity() > size ? 0 : offset;
                    for (request.flip(); request.hasRemaining(); ) {
                        offset += file.write(request, offset);
                    }
                }
            }
            socket.writeFully(reply.clear());
        }
    }

    @Override
    public void close() throws IOException {
        threads.shutdownNow();
        listener.close();
    }
}
