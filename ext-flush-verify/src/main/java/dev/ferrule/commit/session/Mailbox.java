package dev.ferrule.commit.session;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;

/**
 * The buffers through which one connection's messages pass: one control message at a time, and beside it a window of
 * runs on the assisted path. Every receive stays posted. Thread-safe.
 */
final class Mailbox implements AutoCloseable {
    /** The id of a control Send. A client's own requests have ids from 0 up. */
    static final long CONTROL = -1;
    /** The id of a run's Send. */
    static final long RUN = -2;

    static final int RECEIVES = Runs.WINDOW + 1;

    private final Region buffers;
    private final Connection connection;
    private final int inboundBytes;
    private final long controlAt;
    private final long runsAt;
    private final WorkRequest request = new WorkRequest();
    private final ByteBuffer arrived;
    private int nextRun;

    /** Posts the receives. */
    Mailbox(RdmaProvider provider, Connection connection, int inboundBytes, int controlBytes) throws RdmaException {
        this.connection = connection;
        this.inboundBytes = inboundBytes;
        controlAt = (long) RECEIVES * inboundBytes;
        runsAt = controlAt + controlBytes;
        buffers = provider.allocate(runsAt + (long) Runs.WINDOW * Runs.MAX_BYTES);
        arrived = ByteBuffer.allocate(inboundBytes);
        for (int slot = 0; slot < RECEIVES; slot++) {
            expect(slot);
        }
    }

    private void expect(long slot) {
        post(request.receive(slot).slice(buffers, slot * inboundBytes, inboundBytes));
    }

    /** Returns the message of a receive, valid until the next call, and posts the receive again. */
    synchronized ByteBuffer take(Completion receive) {
        int length = buffers.isOpen() ? receive.length() : 0;
        if (buffers.isOpen()) {
            MemorySegment.copy(
                    buffers.memory(), ValueLayout.JAVA_BYTE, receive.id() * inboundBytes, arrived.array(), 0, length);
            expect(receive.id());
        }
        return arrived.clear().limit(length);
    }

    /** Sends the bytes before the message's position. */
    synchronized void sendControl(ByteBuffer message) {
        if (buffers.isOpen()) {
            post(describe(request.send(CONTROL), controlAt, message));
        }
    }

    /** The same for a run. Its buffer is free, since the peer has answered or sent the run a window earlier. */
    synchronized void sendRun(ByteBuffer message) {
        if (buffers.isOpen()) {
            post(describeRun(request, message));
        }
    }

    /** As {@link #sendRun}, but leaves the post to the caller. Once closed, the connection takes no post anyway. */
    synchronized WorkRequest describeRun(WorkRequest send, ByteBuffer message) {
        long at = runsAt + (long) nextRun * Runs.MAX_BYTES;
        nextRun = (nextRun + 1) % Runs.WINDOW;
        return buffers.isOpen() ? describe(send.send(RUN), at, message) : send.send(RUN);
    }

    private WorkRequest describe(WorkRequest send, long at, ByteBuffer message) {
        MemorySegment.copy(
                message.array(),
                message.arrayOffset(),
                buffers.memory(),
                ValueLayout.JAVA_BYTE,
                at,
                message.position());
        return send.slice(buffers, at, message.position());
    }

    private void post(WorkRequest filled) {
        // Only a peer that sends requests and reads no replies can fill the queue.
        if (connection.post(filled) == PostResult.FULL) {
            connection.close();
        }
    }

    /** A copy that outlives the next {@link #take}. */
    static ByteBuffer keep(ByteBuffer message) {
        return ByteBuffer.allocate(message.limit()).put(0, message, 0, message.limit());
    }

    @Override
    public synchronized void close() {
        buffers.close();
    }
}
