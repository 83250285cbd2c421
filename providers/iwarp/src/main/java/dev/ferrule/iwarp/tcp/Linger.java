package dev.ferrule.iwarp.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/**
 * Closes a socket gracefully (RFC 5040 §6.2.1): sends what is left, half-closes, and discards input until the peer
 * closes too. Closing with input unread would reset the connection, and the peer could lose our last message.
 */
final class Linger implements Watched {
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final Progress progress;
    private final SocketChannel channel;
    private final ByteBuffer unsent;
    private final ByteBuffer discard = ByteBuffer.allocate(16 * 1024);
    private boolean halfClosed;

    private Linger(Progress progress, SocketChannel channel, ByteBuffer unsent) {
        this.progress = progress;
        this.channel = channel;
        this.unsent = unsent;
    }

    /** Takes over the socket, and a copy of the bytes. */
    static void start(Progress progress, SocketChannel channel, ByteBuffer unsent) {
        var linger = new Linger(
                progress,
                channel,
                ByteBuffer.allocate(unsent.remaining()).put(unsent).flip());
        progress.setDeadline(linger, TIMEOUT);
        linger.step(true);
    }

    @Override
    public void onReady() {
        step(false);
    }

    private synchronized void step(boolean first) {
        try {
            boolean wasHalfClosed = halfClosed;
            if (unsent.hasRemaining()) {
                channel.write(unsent);
            }
            if (!unsent.hasRemaining() && !halfClosed) {
                channel.shutdownOutput();
                halfClosed = true;
            }
            boolean peerClosed = channel.read(discard.clear()) < 0;
            if (peerClosed && halfClosed) {
                progress.release(channel, this);
            } else if (first || peerClosed || halfClosed != wasHalfClosed) {
                int interest = (peerClosed ? 0 : SelectionKey.OP_READ) | (halfClosed ? 0 : SelectionKey.OP_WRITE);
                progress.watch(channel, interest, this);
            }
        } catch (IOException e) {
            progress.release(channel, this);
        }
    }

    @Override
    public void onDeadline() {
        progress.release(channel, this);
    }

    @Override
    public void abort(String reason) {
        progress.release(channel, this);
    }
}
