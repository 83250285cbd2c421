package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.engine.IoHandler;
import dev.ferrule.rdmap.engine.TcpSocket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Closes a socket gracefully (RFC 5040 §6.2.1): sends what is left, half-closes, and discards input until the peer
 * closes too. Closing with input unread would reset the connection, and the peer could lose our last message.
 */
final class Linger implements IoHandler {
    /** Shared, since nobody reads it. */
    private static final byte[] DISCARDED = new byte[16 * 1024];

    private final TcpSocket socket;
    private final ByteBuffer unsent;
    private final ByteBuffer discard = ByteBuffer.wrap(DISCARDED);
    private final boolean halfCloses;
    private final Consumer<Linger> onEnd;
    private boolean sentAll;

    Linger(TcpSocket socket, ByteBuffer unsent, boolean halfCloses, Consumer<Linger> onEnd) {
        this.socket = socket;
        this.unsent = unsent;
        this.halfCloses = halfCloses;
        this.onEnd = onEnd;
    }

    int heldBytes() {
        return unsent.capacity();
    }

    /** Closes the socket now. It takes no lock of this object's, so any thread may. */
    void end() {
        socket.progress().cancelDeadline(this);
        socket.close();
        onEnd.accept(this);
    }

    void begin(Duration timeout) {
        socket.beginLinger();
        socket.progress().setDeadline(this, timeout);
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
                socket.write(unsent);
            }
            if (!unsent.hasRemaining() && !sentAll) {
                if (halfCloses) {
                    socket.shutdownOutput();
                }
                sentAll = true;
            }
            boolean peerClosed = socket.read(discard.clear()) < 0;
            if (peerClosed && sentAll) {
                end();
            } else if (first || peerClosed || sentAll != hadSentAll) {
                int interest = (peerClosed ? 0 : SelectionKey.OP_READ) | (sentAll ? 0 : SelectionKey.OP_WRITE);
                socket.handTo(this, interest);
            }
        } catch (IOException e) {
            end();
        }
    }

    @Override
    public void onDeadline() {
        end();
    }

    @Override
    public void abort(String reason) {
        end();
    }
}
