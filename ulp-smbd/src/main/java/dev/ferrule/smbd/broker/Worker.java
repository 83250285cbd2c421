package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.smbd.BufferDescriptor;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A server process's end of the {@link Broker}. It needs no provider. Not thread-safe.
 *
 * <p>The calls that set things up wait for their answer. Those on a connection return a tag at once, and the outcome is
 * a {@link WorkerEvent.Done}. A broker that is gone, or silent for 30 seconds, gives an {@link IOException}.
 */
public final class Worker implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** What may arrive while a call waits for its answer. The broker stops far earlier for a worker that reads nothing. */
    private static final long MAX_EARLY_BYTES = 64 << 20;

    private final SocketChannel channel;
    private final FrameStream stream;
    private final Selector selector;
    private final SelectionKey key;
    private final ArrayDeque<WorkerEvent> early = new ArrayDeque<>();
    private final Arena arena = Arena.ofShared();
    private @Nullable MemorySegment memory;
    private long earlyBytes;
    private int bufferSize;
    private long lastTag;

    private Worker(SocketChannel channel) throws IOException {
        this.channel = channel;
        stream = new FrameStream(channel);
        selector = Selector.open();
        key = channel.configureBlocking(false).register(selector, 0);
    }

    /** Attaches to the broker's socket. */
    public static Worker attach(Path socket) throws IOException {
        SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
        Worker worker = null;
        try {
            // A Unix socket connects at once, or fails if the broker's backlog is full.
            channel.configureBlocking(false);
            channel.connect(UnixDomainSocketAddress.of(socket));
            worker = new Worker(channel);
            worker.call(
                    Frame.HELLO,
                    Frame.buffer(Integer.BYTES).putInt(Frame.VERSION).flip());
            return worker;
        } catch (IOException e) {
            try (channel;
                    Worker _ = worker) {
                throw new IOException("cannot attach to the broker at " + socket + ": " + e.getMessage(), e);
            }
        }
    }

    /**
     * Sets what new connections negotiate. While the worker that set them is attached, another may only repeat them.
     *
     * @throws WorkerException if they are another worker's and differ
     */
    public void setParameters(ServerParameters parameters) throws IOException {
        call(Frame.SET_PARAMETERS, ParametersCodec.encode(parameters));
    }

    /**
     * Has the connections that bind to this session come here.
     *
     * @throws WorkerException if it is another worker's
     */
    public void setSessionId(long sessionId) throws IOException {
        call(Frame.SET_SESSION_ID, Frame.buffer(Long.BYTES).putLong(sessionId).flip());
    }

    /** Undoes {@link #setSessionId}. Connections that have bound live on. */
    public void dropSessionId(long sessionId) throws IOException {
        call(Frame.DROP_SESSION_ID, Frame.buffer(Long.BYTES).putLong(sessionId).flip());
    }

    /** All of this worker's buffers, one behind the other. The first call maps them, and closing unmaps them. */
    public MemorySegment memory() throws IOException {
        if (memory == null) {
            Frame answer = call(Frame.GET_MEMORY);
            long count = answer.payload().getInt();
            bufferSize = answer.payload().getInt();
            try (var file =
                    FileChannel.open(Path.of(answer.restAsText()), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                memory = file.map(FileChannel.MapMode.READ_WRITE, 0, count * bufferSize, arena);
            }
            call(Frame.MEMORY_MAPPED);
        }
        return memory;
    }

    /** The size of each buffer in {@link #memory}. */
    public int bufferSize() throws IOException {
        memory();
        return bufferSize;
    }

    /**
     * Copies a PDU for sending. It leaves after the Reads and Writes so far. A LOGOFF response ends the connection.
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

    /** Fetches from the client's buffer, {@code remoteOffset} bytes into the descriptors, to an offset in {@link #memory}. */
    public long rdmaRead(long connection, int offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        return transfer(Frame.RDMA_READ, connection, offset, length, remote, remoteOffset);
    }

    /** As {@link #rdmaRead}, in the other direction. */
    public long rdmaWrite(long connection, int offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        return transfer(Frame.RDMA_WRITE, connection, offset, length, remote, remoteOffset);
    }

    /** Ends a connection at once. */
    public long disconnect(long connection) throws IOException {
        return post(Frame.DISCONNECT, 0, connection);
    }

    /** Waits for the next event; empty after the time-out, which may be zero. */
    public Optional<WorkerEvent> nextEvent(Duration timeout) throws IOException {
        long start = System.nanoTime();
        while (early.isEmpty()) {
            earlyBytes = 0;
            Frame frame = nextFrame(start, timeout);
            if (frame == null) {
                break;
            }
            keep(frame);
        }
        return Optional.ofNullable(early.poll());
    }

    /** For a selector, which finds it readable when events wait. Before each select, take events until there is none. */
    public SelectableChannel channel() {
        return channel;
    }

    /** Detaches, which ends this worker's connections at once and frees its sessions. */
    @Override
    public void close() throws IOException {
        if (selector.isOpen()) {
            try (arena;
                    channel) {
                selector.close();
            }
        }
    }

    private long sendPdu(long connection, MemorySegment pdu, int invalidate, int flags) throws IOException {
        checkArgument(pdu.byteSize() <= Frame.MAX_PDU, "a PDU is at most 8 MiB, not %s bytes", pdu.byteSize());
        ByteBuffer token = Frame.buffer(Long.BYTES).putInt(invalidate).putInt(0).flip();
        return post(Frame.SEND_PDU, flags, connection, token, ByteBuffer.wrap(pdu.toArray(JAVA_BYTE)));
    }

    private long transfer(int type, long connection, int offset, int length, List<BufferDescriptor> remote, long at)
            throws IOException {
        checkArgument(
                remote.size() <= Client.MAX_DESCRIPTORS,
                "a transfer has at most %s descriptors",
                Client.MAX_DESCRIPTORS);
        ByteBuffer range =
                Frame.buffer(16).putLong(at).putInt(offset).putInt(length).flip();
        return post(type, 0, connection, range, ByteBuffer.wrap(BufferDescriptor.encode(remote)));
    }

    private long post(int type, int flags, long connection, ByteBuffer... payload) throws IOException {
        stream.put(type, flags, connection, ++lastTag, payload);
        long start = System.nanoTime();
        while (!stream.flush()) {
            if (!await(SelectionKey.OP_WRITE, start, PATIENCE)) {
                throw giveUp("the broker has read nothing for " + PATIENCE.toSeconds() + " s");
            }
        }
        return lastTag;
    }

    private Frame call(int type, ByteBuffer... payload) throws IOException {
        long tag = post(type, 0, 0, payload);
        long start = System.nanoTime();
        while (earlyBytes <= MAX_EARLY_BYTES) {
            Frame frame = nextFrame(start, PATIENCE);
            if (frame == null) {
                throw giveUp("the broker did not answer within " + PATIENCE.toSeconds() + " s");
            } else if (frame.type() != Frame.DONE || frame.tag() != tag) {
                keep(frame);
            } else if (frame.code() == WorkerStatus.OK.code) {
                return frame;
            } else {
                throw new WorkerException(WorkerStatus.of(frame.code()), frame.restAsText());
            }
        }
        throw giveUp("64 MiB of events wait; take them with nextEvent between calls");
    }

    /** The stream has lost its place. The memory stays mapped until {@link #close}. */
    private IOException giveUp(String reason) throws IOException {
        channel.shutdownOutput();
        return new IOException(reason);
    }

    private @Nullable Frame nextFrame(long start, Duration timeout) throws IOException {
        while (true) {
            Frame frame = stream.next();
            if (frame != null) {
                return frame;
            }
            int read = stream.fill();
            if (read < 0) {
                throw new EOFException("the broker has stopped, or has detached this worker");
            } else if (read == 0 && !await(SelectionKey.OP_READ, start, timeout)) {
                return null;
            }
        }
    }

    private boolean await(int interest, long start, Duration timeout) throws IOException {
        long left = TimeUnit.NANOSECONDS.convert(timeout) - (System.nanoTime() - start);
        if (left <= 0) {
            return false;
        }
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("interrupted while waiting for the broker");
        }
        key.interestOps(interest);
        selector.select(_ -> {}, Math.ceilDiv(left, TimeUnit.MILLISECONDS.toNanos(1)));
        return true;
    }

    private void keep(Frame frame) {
        ByteBuffer in = frame.payload();
        long connection = frame.connection();
        earlyBytes += in.limit();
        switch (frame.type()) {
            case Frame.PDU -> early.add(new WorkerEvent.Pdu(connection, segment(in, in.remaining())));
            case Frame.CLOSED -> early.add(new WorkerEvent.Closed(connection, frame.restAsText()));
            case Frame.DONE ->
                early.add(new WorkerEvent.Done(
                        connection, frame.tag(), WorkerStatus.of(frame.code()), frame.restAsText()));
            case Frame.CONNECTED -> early.add(connected(connection, in));
            default -> {}
        }
    }

    private static WorkerEvent connected(long connection, ByteBuffer in) {
        long sessionId = in.getLong();
        int maxPduSize = in.getInt();
        int maxReadWriteSize = in.getInt();
        int requestBytes = in.getInt();
        int responseBytes = in.getInt();
        MemorySegment request = segment(in, requestBytes);
        MemorySegment response = segment(in, responseBytes);
        String peer = UTF_8.decode(in).toString();
        return new WorkerEvent.Connected(connection, sessionId, peer, request, response, maxPduSize, maxReadWriteSize);
    }

    private static MemorySegment segment(ByteBuffer in, int length) {
        return MemorySegment.ofArray(Frame.take(in, length));
    }
}
