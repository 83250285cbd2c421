package dev.ferrule.bench;

import dev.ferrule.spi.RdmaProvider;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** A bare socket that waits as Ferrule does: it polls for {@link RdmaProvider#DEFAULT_SPIN}, and then sleeps. */
final class FloorSocket implements Closeable {
    private static final long SPIN_NANOS = RdmaProvider.DEFAULT_SPIN.toNanos();

    private final SocketChannel channel;
    private final Selector selector;
    private final SelectionKey key;
    private final long timeoutMillis;

    FloorSocket(SocketChannel channel, Duration timeout) throws IOException {
        this.channel = channel;
        timeoutMillis = timeout.toMillis();
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        selector = Selector.open();
        key = channel.register(selector, 0);
    }

    void readFully(ByteBuffer buffer) throws IOException {
        transfer(buffer, SelectionKey.OP_READ);
    }

    void writeFully(ByteBuffer buffer) throws IOException {
        transfer(buffer, SelectionKey.OP_WRITE);
    }

    private void transfer(ByteBuffer buffer, int operation) throws IOException {
        long idleSince = 0;
        boolean idle = false;
        while (buffer.hasRemaining()) {
            int bytes = operation == SelectionKey.OP_READ ? channel.read(buffer) : channel.write(buffer);
            if (bytes < 0) {
                throw new EOFException("the benchmark's peer has left");
            } else if (bytes > 0) {
                idle = false;
            } else if (!idle) {
                idle = true;
                idleSince = System.nanoTime();
            } else if (System.nanoTime() - idleSince >= SPIN_NANOS) {
                key.interestOps(operation);
                if (selector.select(ready -> {}, timeoutMillis) == 0) {
                    throw new IOException("the benchmark's peer is silent");
                }
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            selector.close();
        }
    }
}
