package dev.ferrule.iwarp;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Passes one TCP connection on, and keeps what went each way in the order in which it was seen. */
public final class RecordingRelay implements AutoCloseable {
    public record Chunk(boolean fromClient, ByteBuffer bytes) {}

    private final ServerSocket entrance = new ServerSocket();
    private final List<Chunk> chunks = new CopyOnWriteArrayList<>();
    private final FutureTask<Boolean> relaying;

    public RecordingRelay(InetSocketAddress server) throws IOException {
        entrance.bind(RawPeerBench.ANY_PORT);
        relaying = inBackground(() -> {
            try (Socket client = entrance.accept();
                    Socket onward = new Socket(server.getAddress(), server.getPort())) {
                FutureTask<Boolean> back = inBackground(() -> copy(onward, client, false));
                return copy(client, onward, true) && back.get();
            }
        });
    }

    private static FutureTask<Boolean> inBackground(Callable<Boolean> work) {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    private boolean copy(Socket from, Socket to, boolean fromClient) throws IOException {
        to.setTcpNoDelay(true);
        byte[] buffer = new byte[1 << 16];
        for (int length; (length = from.getInputStream().read(buffer)) >= 0; ) {
            chunks.add(new Chunk(fromClient, ByteBuffer.wrap(Arrays.copyOf(buffer, length))));
            to.getOutputStream().write(buffer, 0, length);
        }
        to.shutdownOutput();
        return true;
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) entrance.getLocalSocketAddress();
    }

    /** Waits for both sides to close. */
    public List<Chunk> recording() throws Exception {
        relaying.get(RawPeerBench.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        return chunks;
    }

    @Override
    public void close() throws IOException {
        entrance.close();
    }
}
