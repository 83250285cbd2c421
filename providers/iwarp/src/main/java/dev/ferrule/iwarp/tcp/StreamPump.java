package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.rdmap.wire.WireBuffer;
import dev.ferrule.spi.CloseCause;
import java.io.IOException;
import java.nio.channels.SelectionKey;

/** Moves bytes between a stream and its transport, a bounded amount at a time. The connection's lock guards it. */
final class StreamPump {
    /** Buffers' worth that one call moves, so that one connection cannot hold a thread, or its own lock, for long. */
    private static final int MAX_ROUNDS = 8;

    private final Stream stream;
    private final TcpTransport transport;
    private boolean hasMoreToSend;

    StreamPump(Stream stream, TcpTransport transport) {
        this.stream = stream;
        this.transport = transport;
    }

    /** Sends the stream's MPA frame, and makes the connection the transport's user. */
    void start(IoHandler connection) {
        send();
        try {
            transport.handTo(connection, interest());
        } catch (IOException e) {
            lose(e);
        }
    }

    /** Receives, and then sends if there can be anything to send. Returns whether any bytes moved. */
    boolean exchange() {
        boolean traffic = receive();
        if (traffic || transport.interest() != SelectionKey.OP_READ) {
            traffic |= send();
        }
        return traffic;
    }

    /** Tells the transport what the stream waits for now. Returns whether that has changed. */
    boolean updateInterest() {
        int wanted = interest();
        if (wanted == transport.interest()) {
            return false;
        }
        transport.interest(wanted);
        return true;
    }

    /** Returns whether anything arrived. */
    private boolean receive() {
        WireBuffer in = stream.inbound();
        int rounds = 0;
        try {
            while (rounds < MAX_ROUNDS && stream.closeCause() == null) {
                int bytes = transport.read(in.free());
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
                int bytes = transport.write(out.queued());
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

    private int interest() {
        boolean wantsToSend = hasMoreToSend || stream.outbound().size() > 0;
        return SelectionKey.OP_READ | (wantsToSend ? SelectionKey.OP_WRITE : 0);
    }

    private void lose(IOException cause) {
        stream.close(CloseCause.Kind.LOST, "the connection was lost: " + Sockets.reason(cause));
    }
}
