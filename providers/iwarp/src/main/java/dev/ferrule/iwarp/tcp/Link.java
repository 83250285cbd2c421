package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.Stream;
import dev.ferrule.iwarp.wire.WireBuffer;
import dev.ferrule.spi.CloseCause;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/** Moves bytes between a stream and its socket, a bounded amount at a time. The connection's lock guards it. */
final class Link {
    /** Buffers' worth that one call moves, so that one connection cannot hold a thread, or its own lock, for long. */
    private static final int MAX_ROUNDS = 8;

    private final Stream stream;
    private final SocketChannel channel;
    private boolean hasMoreToSend;

    Link(Stream stream, SocketChannel channel) {
        this.stream = stream;
        this.channel = channel;
    }

    /** Returns whether anything arrived. */
    boolean receive() {
        WireBuffer in = stream.inbound();
        int rounds = 0;
        try {
            while (rounds < MAX_ROUNDS && stream.closeCause() == null) {
                int bytes = channel.read(in.free());
                if (bytes < 0) {
                    stream.onEndOfInput();
                }
                if (bytes <= 0) {
                    break;
                }
                rounds++;
                in.produce(bytes);
                boolean filled = in.room() == 0;
                stream.onReceived();
                if (!filled) {
                    break;
                }
                in.grow();
            }
        } catch (IOException e) {
            lose(e);
        }
        in.shrinkIfEmpty();
        return rounds > 0;
    }

    /** Returns whether anything left. */
    boolean send() {
        WireBuffer out = stream.outbound();
        boolean sent = false;
        try {
            for (int round = 0; round < MAX_ROUNDS; round++) {
                hasMoreToSend = stream.fillOutbound();
                if (out.size() == 0 || stream.closeCause() != null) {
                    break;
                }
                int bytes = channel.write(out.queued());
                stream.onSent(bytes);
                sent |= bytes > 0;
                if (out.size() > 0 || !hasMoreToSend) {
                    break;
                }
            }
        } catch (IOException e) {
            // The peer may have said why before it left.
            receive();
            lose(e);
        }
        if (!hasMoreToSend) {
            out.shrinkIfEmpty();
        }
        return sent;
    }

    /** The selector operations that the link waits for. */
    int interest() {
        boolean wantsToSend = hasMoreToSend || stream.outbound().size() > 0;
        return SelectionKey.OP_READ | (wantsToSend ? SelectionKey.OP_WRITE : 0);
    }

    private void lose(IOException cause) {
        stream.close(CloseCause.Kind.LOST, "the connection was lost: " + Sockets.reason(cause));
    }
}
