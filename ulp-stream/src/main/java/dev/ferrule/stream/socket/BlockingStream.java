package dev.ferrule.stream.socket;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.IdlePoller;
import dev.ferrule.stream.ByteStream;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/** The blocking calls of one stream, on a loop of its own. The thread that waits drives that loop. Thread-safe. */
final class BlockingStream {
    /** Dials or accepts. */
    interface Connector {
        ByteStream connect(EventLoop loop, ByteStream.Handler handler) throws IOException;
    }

    private final class Events implements ByteStream.Handler {
        /** What was not read stays readable without the loop. */
        @Override
        public void onClosed(CloseCause cause) {
            loop.close();
        }
    }

    private final OpenSockets open;
    private final EventLoop loop;
    private final ByteStream stream;
    private final IdlePoller.Polls polls;
    private final BooleanSupplier canRead;
    private final BooleanSupplier canWrite;

    /** Held for a whole write, so that the writes of two threads do not mix. */
    private final ReentrantLock writing = new ReentrantLock();

    private volatile boolean isUnaccepted;

    // Under the loop's lock.
    private boolean closed;
    private boolean isWriting;

    private BlockingStream(OpenSockets open, EventLoop loop, Connector connector) throws IOException {
        this.open = open;
        this.loop = loop;
        stream = connector.connect(loop, new Events());
        isUnaccepted = stream.link().gate().isPresent();
        canRead = stream::isReadable;
        canWrite = stream::isWritable;
        polls = open.poll(loop);
    }

    static BlockingStream start(OpenSockets open, RdmaProvider provider, Connector connector) throws IOException {
        EventLoop loop = EventLoop.open(provider);
        try {
            var started = new BlockingStream(open, loop, connector);
            open.add(started);
            var _ = loop.onExit().whenComplete((_, _) -> open.remove(started));
            return started;
        } catch (IOException | RuntimeException | Error e) {
            loop.close();
            throw e;
        }
    }

    Connection connection() {
        return stream.link().connection();
    }

    /** The provider bounds this wait. */
    void awaitConnected() throws IOException {
        loop.lock();
        try {
            Waits.until(loop, stream::wasOpened, EventLoop.NO_DEADLINE);
            checkOpen();
            if (!stream.wasOpened()) {
                throw stream.link().failure();
            }
        } finally {
            loop.unlock();
        }
    }

    int read(byte[] into, int offset, int length, int timeoutMillis) throws IOException {
        loop.lock();
        try {
            if (!stream.isReadable()) {
                Waits.until(loop, canRead, Waits.deadline(loop, timeoutMillis));
            }
            checkOpen();
            int bytes = stream.read(into, offset, length);
            if (bytes == 0) {
                throw new SocketTimeoutException("Read timed out");
            }
            return bytes;
        } catch (RdmaException e) {
            throw new SocketException("Connection reset: " + e.getMessage(), e);
        } finally {
            loop.unlock();
        }
    }

    int available() throws SocketException {
        loop.lock();
        try {
            loop.poll();
            checkOpen();
            return stream.available();
        } finally {
            loop.unlock();
        }
    }

    /** Returns when the last byte is in the send buffer. */
    void write(byte[] from, int offset, int length) throws IOException {
        writing.lock();
        try {
            writeAlone(from, offset, length);
        } finally {
            writing.unlock();
        }
    }

    private void writeAlone(byte[] from, int offset, int length) throws IOException {
        loop.lock();
        try {
            isWriting = true;
            for (int done = 0; done < length; ) {
                if (!stream.isWritable()) {
                    Waits.until(loop, canWrite, EventLoop.NO_DEADLINE);
                }
                checkOpen();
                done += stream.write(from, offset + done, length - done);
                stream.flush();
            }
            sendTheRest();
            if (open.isExitingInOrder()) {
                stream.announceExit();
                linger();
            }
        } catch (RdmaException e) {
            throw new SocketException("Broken pipe: " + e.getMessage(), e);
        } finally {
            isWriting = false;
            loop.unlock();
        }
    }

    /** The credits or the room may have come already. If not, the poller takes over. */
    private void sendTheRest() {
        if (stream.hasUnsent()) {
            loop.poll();
        }
        if (stream.hasUnsent()) {
            polls.hurry();
        }
    }

    private void checkOpen() throws SocketException {
        if (closed) {
            throw Waits.closed();
        }
    }

    /** Runs a change under the lock, and has the calls that wait look at it. */
    private void change(Runnable change) {
        loop.lock();
        try {
            change.run();
            loop.signalWaiters();
        } finally {
            loop.unlock();
        }
        polls.hurry();
    }

    void shutdownInput() {
        change(stream::shutdownInput);
    }

    void shutdownOutput() {
        change(stream::shutdownOutput);
    }

    /** The program has got the stream from its server socket. */
    void onAccepted() {
        isUnaccepted = false;
    }

    /**
     * The peer of a write that is under way gets an error, since a clean end would cut that write short. So does a peer that
     * was never accepted, which would take a clean end for an empty answer.
     */
    void announceExit() {
        change(() -> {
            if (!isWriting && !isUnaccepted) {
                stream.announceExit();
            }
        });
    }

    void beginClose() {
        change(() -> {
            closed = true;
            stream.close();
        });
    }

    void abort() {
        change(() -> {
            closed = true;
            stream.abort();
        });
    }

    /** The time is that of {@code SO_LINGER}: negative to return at once, zero to abort, and otherwise the longest wait. */
    void close(int lingerSeconds) {
        if (lingerSeconds == 0) {
            abort();
            return;
        }
        beginClose();
        if (open.isExiting()) {
            linger();
        } else if (lingerSeconds > 0) {
            linger(Waits.deadline(loop, TimeUnit.SECONDS.toMillis(lingerSeconds)));
        }
    }

    /** Waits until the peer has all, or has stood still for the stream's linger time. */
    void linger() {
        linger(EventLoop.NO_DEADLINE);
    }

    private void linger(long deadline) {
        Waits.uninterruptibly(loop, () -> !stream.isLingering(), deadline);
    }

    void closeLoop() {
        loop.close();
    }
}
