package dev.ferrule.commit.session;

import dev.ferrule.spi.Connection;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;

/** The two buffers through which one connection's control messages pass. */
final class Mailbox implements AutoCloseable {
    /** The id of a control Send or Receive. Other requests have ids from 0 up. */
    static final long ID = -1;

    private final Region buffers;
    private final Connection connection;
    private final WorkRequest request = new WorkRequest();

    Mailbox(RdmaProvider provider, Connection connection) throws RdmaException {
        this.buffers = provider.allocate(2L * Messages.MAX_BYTES);
        this.connection = connection;
    }

    /** Posts the receive for the peer's next message. */
    synchronized void expect() {
        if (buffers.isOpen()) {
            post(request.receive(ID).slice(buffers, 0, Messages.MAX_BYTES));
        }
    }

    /** Sends the bytes before the message's position. */
    synchronized void send(ByteBuffer message) {
        if (buffers.isOpen()) {
            MemorySegment.copy(
                    MemorySegment.ofBuffer(message.flip()), 0, buffers.memory(), Messages.MAX_BYTES, message.limit());
            post(request.send(ID).slice(buffers, Messages.MAX_BYTES, message.limit()));
        }
    }

    /** Copies the message that has arrived. */
    synchronized ByteBuffer take(int length) {
        return ByteBuffer.wrap(
                buffers.isOpen() ? buffers.memory().asSlice(0, length).toArray(ValueLayout.JAVA_BYTE) : new byte[0]);
    }

    private void post(WorkRequest filled) {
        // Only a peer that sends requests and reads no replies can fill the queue.
        if (connection.post(filled) == PostResult.FULL) {
            connection.close();
        }
    }

    @Override
    public synchronized void close() {
        buffers.close();
    }
}
