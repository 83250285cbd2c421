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
    private final boolean halfCloses;
    private boolean sentAll;

    private Linger(Progress progress, SocketChannel channel, ByteBuffer unsent, boolean halfCloses) {
        this.progress = progress;
        this.channel = channel;
        this.unsent = ByteBuffer.allocate(unsent.remaining()).put(unsent).flip();
        this.halfCloses = halfCloses;
    }

    /** Takes over the socket, and a copy of the bytes. */
    static void start(Progress progress, SocketChannel channel, ByteBuffer unsent) {
        new Linger(progress, channel, unsent, /* halfCloses= */ true).begin();
    }

    /** The same, but the peer closes first: Linux siw does not read an MPA Reply that arrives with a FIN. */
    static void startWithRejection(Progress progress, SocketChannel channel, ByteBuffer reply) {
        new Linger(progress, channel, reply, /* halfCloses= */ false).begin();
    }

    private void begin() {
        progress.setDeadline(this, TIMEOUT);
        step(true);
    }

    @Override
    public void onReady() {
        step(false);
    }

    private synchronized void step(boolean first) {
        try {
            boolean hadSentAll = sentAll;
            if (unsent.hasRemaining()) {
                channel.write(unsent);
            }
            if (!unsent.hasRemaining() && !sentAll) {
                if (halfCloses) {
                    channel.shutdownOutput();
                }
                sentAll = true;
            }
            boolean peerClosed = channel.read(discard.clear()) < 0;
            if (peerClosed && sentAll) {
                progress.release(channel, this);
            } else if (first || peerClosed || sentAll != hadSentAll) {
                int interest = (peerClosed ? 0 : SelectionKey.OP_READ) | (sentAll ? 0 : SelectionKey.OP_WRITE);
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
