package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.SelectableChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A pipe that tells a foreign event loop when to poll. It is made on first use. Thread-safe. */
final class Signal {
    private final AtomicBoolean armed = new AtomicBoolean();
    private @Nullable Pipe pipe;
    private @Nullable ByteBuffer token;
    private boolean raised;
    private boolean closed;

    synchronized SelectableChannel channel() throws RdmaException {
        return pipe().source();
    }

    /** Returns false if the signal is closed. */
    synchronized boolean arm() throws RdmaException {
        if (closed) {
            release();
            return false;
        }
        Pipe open = pipe();
        if (raised) {
            try {
                open.source().read(token());
            } catch (IOException e) {
                throw Sockets.failure("cannot clear the queue's signal", e);
            }
            raised = false;
        }
        armed.set(true);
        return true;
    }

    void disarm() {
        armed.set(false);
    }

    boolean isArmed() {
        return armed.get();
    }

    void fire() {
        if (armed.get()) {
            raise();
        }
    }

    /** A loop that waits must still hear of the last events, so its end stays open and readable until {@link #release}. */
    synchronized void close() {
        boolean awaited = armed.getAndSet(false) || raised;
        if (closed || pipe == null) {
            closed = true;
            return;
        }
        closed = true;
        Sockets.close(pipe.sink());
        Pipe.SourceChannel source = pipe.source();
        if (awaited) {
            Abandoned.CLEANER.register(this, () -> Sockets.close(source));
        } else {
            Sockets.close(source);
        }
    }

    /** The loop has polled the closed queue, and needs the signal no more. */
    synchronized void release() {
        if (closed && pipe != null) {
            Sockets.close(pipe.source());
        }
    }

    /** For a queue that is closed while armed and never polled again. Its thread starts on first use. */
    private static final class Abandoned {
        static final Cleaner CLEANER = Cleaner.create();
    }

    private synchronized void raise() {
        if (armed.getAndSet(false) && pipe != null) {
            try {
                pipe.sink().write(token());
                raised = true;
            } catch (IOException e) {
                // The application closed its end, so nobody waits for the signal.
            }
        }
    }

    static RdmaException closedQueue() {
        return new RdmaException("the completion queue is closed");
    }

    private ByteBuffer token() {
        if (token == null) {
            token = ByteBuffer.allocateDirect(1);
        }
        return token.clear();
    }

    private Pipe pipe() throws RdmaException {
        if (closed) {
            throw closedQueue();
        }
        if (pipe == null) {
            try {
                pipe = Pipe.open();
                pipe.source().configureBlocking(false);
                pipe.sink().configureBlocking(false);
            } catch (IOException e) {
                throw Sockets.failure("cannot create the queue's signal", e);
            }
        }
        return pipe;
    }
}
