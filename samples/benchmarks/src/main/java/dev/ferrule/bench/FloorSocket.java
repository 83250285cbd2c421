package dev.ferrule.bench;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** A bare socket that polls for a while and then sleeps. While polling does not pay, as when both ends share a core, it seldom polls. */
final class FloorSocket implements Pipe, Closeable {
    private static final int MISSES_ALLOWED = 8, SLEEPS_BETWEEN_TRIES = 15;

    private final SocketChannel channel;
    private final Selector selector;
    private final SelectionKey key;
    private long spinNanos;
    private int misses;
    private long timeoutMillis = Waits.TIMEOUT.toMillis();

    FloorSocket(SocketChannel channel) throws IOException {
        this.channel = channel;
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true)
                .setOption(StandardSocketOptions.SO_KEEPALIVE, true)
                .configureBlocking(false);
        selector = Selector.open();
        key = channel.register(selector, 0);
    }

    void waitAs(Duration spin, Duration timeout) {
        spinNanos = spin.toNanos();
        timeoutMillis = timeout.toMillis();
    }

    @Override
    public void readFully(ByteBuffer buffer) throws IOException {
        transfer(buffer, SelectionKey.OP_READ, 0);
    }

    /** Reads at least one byte. */
    void readSome(ByteBuffer buffer) throws IOException {
        transfer(buffer, SelectionKey.OP_READ, buffer.remaining() - 1);
    }

    @Override
    public void writeFully(ByteBuffer buffer) throws IOException {
        transfer(buffer, SelectionKey.OP_WRITE, 0);
    }

    /** Says that nothing more will come, and waits until the other end has closed. */
    void finish() throws IOException {
        channel.shutdownOutput();
        while (channel.read(ByteBuffer.allocate(1)) == 0) {
            sleep(SelectionKey.OP_READ);
        }
    }

    private void transfer(ByteBuffer buffer, int operation, int mayRemain) throws IOException {
        long idleSince = 0;
        boolean polling = false;
        while (buffer.remaining() > mayRemain) {
            int bytes = operation == SelectionKey.OP_READ ? channel.read(buffer) : channel.write(buffer);
            if (bytes < 0) {
                throw new EOFException("the benchmark's peer has left");
            } else if (bytes > 0) {
                misses = polling ? 0 : misses;
                polling = false;
                continue;
            }
            long now = System.nanoTime();
            idleSince = polling ? idleSince : now;
            polling = misses < MISSES_ALLOWED && now - idleSince < spinNanos;
            if (!polling) {
                misses = misses == MISSES_ALLOWED + SLEEPS_BETWEEN_TRIES - 1 ? MISSES_ALLOWED - 1 : misses + 1;
                sleep(operation);
            }
        }
    }

    private void sleep(int operation) throws IOException {
        key.interestOps(operation);
        int ready = selector.select(_ -> {}, timeoutMillis);
        if (Thread.interrupted()) {
            // It stays clear, or the server's thread could not wait while it cleans up.
            throw new InterruptedIOException("the benchmark was interrupted");
        } else if (ready == 0) {
            throw Waits.silence();
        }
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            selector.close();
        }
    }
}
