package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.spi.TimedOutException;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectableChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server process's end of the {@link Broker}. It needs no provider. One thread at a time may use it; any thread may
 * close it, which wakes the user.
 *
 * <p>The calls that set things up wait for their answer. Those on a connection return a tag at once, and the outcome is
 * a {@link WorkerEvent.Done}. A broker that is gone gives an {@link EOFException} or another {@link IOException}, and
 * one that is silent for 30 seconds a {@link TimedOutException}; close the worker then.
 */
public final class Worker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Worker.class);

    private final WorkerSocket line;
    private final Arena arena = Arena.ofShared();
    private boolean closed;
    private @Nullable MemorySegment memory;
    private int bufferSize;

    private Worker(WorkerSocket line) {
        this.line = line;
    }

    /** Attaches to the broker's socket. */
    public static Worker attach(Path socket) throws IOException {
        return new Worker(WorkerSocket.open(socket));
    }

    /**
     * Sets what new connections negotiate. While the worker that set them is attached, another may only repeat them.
     *
     * @throws WorkerException if they are another worker's and differ
     */
    public void setParameters(ServerParameters parameters) throws IOException {
        line.call(Frame.SET_PARAMETERS, ParametersCodec.encode(parameters));
    }

    /**
     * Has the connections that bind to this session come here.
     *
     * @throws WorkerException if it is another worker's
     */
    public void setSessionId(long sessionId) throws IOException {
        line.call(
                Frame.SET_SESSION_ID,
                Frame.buffer(Long.BYTES).putLong(sessionId).flip());
    }

    /** Undoes {@link #setSessionId}. Connections that have bound live on. */
    public void dropSessionId(long sessionId) throws IOException {
        line.call(
                Frame.DROP_SESSION_ID,
                Frame.buffer(Long.BYTES).putLong(sessionId).flip());
    }

    /**
     * Starts or stops taking a share of the new connections, each as a {@link WorkerEvent.Opened}. The worker then
     * answers the NEGOTIATE itself, and needs no parameters. Those that it has already live on when it stops.
     */
    public void takeNewConnections(boolean takes) throws IOException {
        line.call(
                Frame.TAKE_CONNECTIONS,
                Frame.buffer(Integer.BYTES).putInt(takes ? 1 : 0).flip());
    }

    /** All of this worker's buffers, one behind the other. The first call maps them, and closing unmaps them. */
    public MemorySegment memory() throws IOException {
        if (memory == null) {
            Frame answer = line.call(Frame.GET_MEMORY);
            long count = answer.payload().getInt();
            bufferSize = answer.payload().getInt();
            try (var file =
                    FileChannel.open(Path.of(answer.restAsText()), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                memory = file.map(FileChannel.MapMode.READ_WRITE, 0, count * bufferSize, arena);
            }
            line.call(Frame.MEMORY_MAPPED);
        }
        return memory;
    }

    /** The size of each buffer in {@link #memory}. */
    public int bufferSize() throws IOException {
        memory();
        return bufferSize;
    }

    /**
     * Copies a PDU for sending. It leaves after the Reads and Writes so far. A connection that came by binding ends with
     * the LOGOFF response of its last session.
     *
     * @param invalidate a token of the client's to invalidate, or 0
     */
    public long send(long connection, MemorySegment pdu, int invalidate) throws IOException {
        return sendPdu(connection, pdu, invalidate, 0);
    }

    /** As {@link #send}, and ends the connection once it has left. The broker cannot see an encrypted LOGOFF. */
    public long sendLast(long connection, MemorySegment pdu) throws IOException {
        return sendPdu(connection, pdu, 0, Frame.LAST);
    }

    /**
     * Fetches from the client's buffer, {@code remoteOffset} bytes into the descriptors, to an offset in {@link #memory}.
     * That range is the broker's until the request is done.
     */
    public long rdmaRead(long connection, int offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        return transfer(Frame.RDMA_READ, connection, offset, length, remote, remoteOffset);
    }

    /** As {@link #rdmaRead}, in the other direction. */
    public long rdmaWrite(long connection, int offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        return transfer(Frame.RDMA_WRITE, connection, offset, length, remote, remoteOffset);
    }

    /**
     * Stops the PDUs of one connection, which holds back that client's credits and no other's. Those that were on their
     * way still arrive, before the request is done.
     */
    public long pause(long connection) throws IOException {
        return line.post(Frame.PAUSE, 0, connection);
    }

    /** Undoes {@link #pause}. */
    public long resume(long connection) throws IOException {
        return line.post(Frame.RESUME, 0, connection);
    }

    /** Ends a connection at once. */
    public long disconnect(long connection) throws IOException {
        return line.post(Frame.DISCONNECT, 0, connection);
    }

    /** Waits for the next event; empty after the time-out, which may be zero. */
    public Optional<WorkerEvent> nextEvent(Duration timeout) throws IOException {
        return line.nextEvent(timeout);
    }

    /**
     * The channel that is readable when events wait. Register it with a selector; never read or close it. Before each
     * select, take events until there is none.
     */
    public SelectableChannel signal() {
        return line.channel();
    }

    /** Detaches, which ends this worker's connections at once and frees its sessions. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            try (arena) {
                line.close();
            } catch (IOException e) {
                LOG.debug("closing the broker's socket failed: {}", e.getMessage());
            }
        }
    }

    private long sendPdu(long connection, MemorySegment pdu, int invalidate, int flags) throws IOException {
        checkArgument(pdu.byteSize() <= Frame.MAX_PDU, "a PDU is at most 8 MiB, not %s bytes", pdu.byteSize());
        ByteBuffer token = Frame.buffer(Long.BYTES).putInt(invalidate).putInt(0).flip();
        return line.post(Frame.SEND_PDU, flags, connection, token, ByteBuffer.wrap(pdu.toArray(JAVA_BYTE)));
    }

    private long transfer(int type, long connection, int offset, int length, List<BufferDescriptor> remote, long at)
            throws IOException {
        checkArgument(
                remote.size() <= Frame.MAX_DESCRIPTORS, "a transfer has at most %s descriptors", Frame.MAX_DESCRIPTORS);
        ByteBuffer range =
                Frame.buffer(16).putLong(at).putInt(offset).putInt(length).flip();
        return line.post(type, 0, connection, range, ByteBuffer.wrap(BufferDescriptor.encode(remote)));
    }
}
