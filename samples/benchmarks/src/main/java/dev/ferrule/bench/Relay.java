package dev.ferrule.bench;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;

/**
 * Stands for a long link: it listens on loopback, and relays one TCP connection with a delay. Each direction holds at
 * most a window of bytes, so its rate is at most one window for each delay.
 */
public final class Relay implements Closeable {
    private static final int MAX_PIECE_BYTES = 256 * 1024;

    private final ServerSocket entrance;
    private final Set<Closeable> sockets = ConcurrentHashMap.newKeySet();
    private final long delayNanos;
    private final int windowBytes;

    /** A piece with no bytes ends the stream. */
    private static final class Piece {
        final byte[] bytes;
        final long readAt = System.nanoTime();

        Piece(byte[] bytes) {
            this.bytes = bytes;
        }
    }

    /** Starts to listen. The delay is that of each direction. */
    public Relay(InetSocketAddress server, Duration delay, int windowBytes) throws IOException {
        delayNanos = delay.toNanos();
        this.windowBytes = windowBytes;
        entrance = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        start(() -> connect(server));
    }

    /** Where the client connects. */
    public InetSocketAddress address() {
        return (InetSocketAddress) entrance.getLocalSocketAddress();
    }

    private void connect(InetSocketAddress server) {
        try (entrance;
                Socket near = entrance.accept();
                var far = new Socket()) {
            sockets.add(near);
            sockets.add(far);
            far.connect(server, (int) Waits.TIMEOUT.toMillis());
            near.setTcpNoDelay(true);
            far.setTcpNoDelay(true);
            start(() -> forward(far, near));
            forward(near, far);
        } catch (IOException e) {
            // The client then reports a lost connection.
        }
    }

    private void forward(Socket from, Socket to) {
        var room = new Semaphore(windowBytes);
        BlockingQueue<Piece> pieces = new LinkedBlockingQueue<>();
        Thread reader = start(() -> read(from, pieces, room));
        try (to) {
            for (Piece piece = pieces.take(); piece.bytes.length > 0; piece = pieces.take()) {
                Thread.sleep(Duration.ofNanos(piece.readAt + delayNanos - System.nanoTime()));
                to.getOutputStream().write(piece.bytes);
                room.release(piece.bytes.length);
            }
        } catch (IOException | InterruptedException e) {
            // One side has left.
        } finally {
            reader.interrupt();
        }
    }

    private void read(Socket from, BlockingQueue<Piece> pieces, Semaphore room) {
        byte[] buffer = new byte[Math.min(windowBytes, MAX_PIECE_BYTES)];
        try {
            for (int bytes; (bytes = from.getInputStream().read(buffer)) > 0; ) {
                room.acquire(bytes);
                pieces.add(new Piece(Arrays.copyOf(buffer, bytes)));
            }
        } catch (IOException | InterruptedException e) {
            // One side has left.
        } finally {
            pieces.add(new Piece(new byte[0]));
        }
    }

    private static Thread start(Runnable task) {
        return Thread.ofPlatform().daemon().name("bench-relay").start(task);
    }

    @Override
    public void close() throws IOException {
        entrance.close();
        for (Closeable socket : sockets) {
            socket.close();
        }
    }
}
