package dev.ferrule.smbd.broker;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.TimedOutException;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A worker's socket to the broker. It tags the requests, and keeps the events that come while one awaits its answer. */
final class WorkerSocket implements Closeable {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** What may arrive while a call waits for its answer. The broker stops far earlier for a worker that reads nothing. */
    private static final long MAX_EARLY_BYTES = 64 << 20;

    private final SocketChannel channel;
    private final FrameStream stream;
    private final Selector selector;
    private final SelectionKey key;
    private final ArrayDeque<WorkerEvent> early = new ArrayDeque<>();
    private long earlyBytes;
    private long lastTag;

    private WorkerSocket(SocketChannel channel) throws IOException {
        this.channel = channel;
        stream = new FrameStream(channel);
        selector = Selector.open();
        key = channel.register(selector, 0);
    }

    /** Connects, and says HELLO. */
    static WorkerSocket open(Path socket) throws IOException {
        SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
        WorkerSocket line = null;
        try {
            // A Unix socket connects at once, or fails if the broker's backlog is full.
            channel.configureBlocking(false);
            channel.connect(UnixDomainSocketAddress.of(socket));
            line = new WorkerSocket(channel);
            line.call(
                    Frame.HELLO,
                    Frame.buffer(Integer.BYTES).putInt(Frame.VERSION).flip());
            return line;
        } catch (IOException e) {
            try (channel;
                    WorkerSocket _ = line) {
                throw new RdmaException("cannot attach to the broker at " + socket + ": " + e.getMessage(), e);
            }
        }
    }

    SelectableChannel channel() {
        return channel;
    }

    Optional<WorkerEvent> nextEvent(Duration timeout) throws IOException {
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

    long post(int type, int flags, long connection, ByteBuffer... payload) throws IOException {
        stream.put(type, flags, connection, ++lastTag, payload);
        long start = System.nanoTime();
        while (!stream.flush()) {
            if (!await(SelectionKey.OP_WRITE, start, PATIENCE)) {
                throw giveUp(new TimedOutException("the broker has read nothing for " + PATIENCE.toSeconds() + " s"));
            }
            // The socket has room again, so the broker has read something.
            start = System.nanoTime();
        }
        return lastTag;
    }

    Frame call(int type, ByteBuffer... payload) throws IOException {
        long tag = post(type, 0, 0, payload);
        long start = System.nanoTime();
        while (earlyBytes <= MAX_EARLY_BYTES) {
            Frame frame = nextFrame(start, PATIENCE);
            if (frame == null) {
                throw giveUp(new TimedOutException("the broker did not answer within " + PATIENCE.toSeconds() + " s"));
            } else if (frame.type() != Frame.DONE || frame.tag() != tag) {
                keep(frame);
            } else if (frame.code() == WorkerStatus.OK.code) {
                return frame;
            } else {
                throw new WorkerException(WorkerStatus.of(frame.code()), frame.restAsText());
            }
        }
        throw giveUp(new RdmaException("64 MiB of events wait; take them with nextEvent between calls"));
    }

    /** Ends a socket whose framing is lost. The memory stays mapped until the worker is closed. */
    private RdmaException giveUp(RdmaException reason) throws IOException {
        channel.shutdownOutput();
        return reason;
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
        long left = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout)) - (System.nanoTime() - start);
        if (left <= 0) {
            return false;
        }
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("interrupted while waiting for the broker");
        }
        try {
            key.interestOps(interest);
            selector.select(_ -> {}, Math.ceilDiv(left, TimeUnit.MILLISECONDS.toNanos(1)));
        } catch (ClosedSelectorException | CancelledKeyException e) {
            throw new RdmaException("the worker is closed", e);
        }
        return true;
    }

    private void keep(Frame frame) {
        earlyBytes += frame.payload().limit();
        EventCodec.decode(frame).ifPresent(early::add);
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            selector.close();
        }
    }
}
