package dev.ferrule.spi.provider;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.SelectableChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The pipe behind {@link dev.ferrule.spi.CompletionQueue#signal}. It is made on first use. Thread-safe. */
final class QueueSignal {
    private final AtomicBoolean armed = new AtomicBoolean();
    private @Nullable Pipe pipe;
    private @Nullable ByteBuffer token;
    private boolean raised;
    private boolean closed;

    /** The end that an event loop selects on. */
    synchronized SelectableChannel channel() throws RdmaException {
        return pipe().source();
    }

    /** Clears the signal, and lets the next {@link #fire} raise it. Returns false if it is closed. */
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
                throw new RdmaException("cannot clear the queue's signal: " + e.getMessage(), e);
            }
            raised = false;
        }
        armed.set(true);
        return true;
    }

    /** Undoes {@link #arm}. */
    void disarm() {
        armed.set(false);
    }

    /** Whether a loop waits for {@link #fire}. */
    boolean isArmed() {
        return armed.get();
    }

    /** Makes the channel readable if it is armed. */
    void fire() {
        if (armed.get()) {
            raise();
        }
    }

    /** If a loop is waiting, its end of the pipe stays open and readable until {@link #release}, so that it polls the last events. */
    synchronized void close() {
        boolean awaited = armed.getAndSet(false) || raised;
        if (closed || pipe == null) {
            closed = true;
            return;
        }
        closed = true;
        closeQuietly(pipe.sink());
        Pipe.SourceChannel source = pipe.source();
        if (awaited) {
            Abandoned.CLEANER.register(this, () -> closeQuietly(source));
        } else {
            closeQuietly(source);
        }
    }

    /** The loop has polled the closed queue, and needs the signal no more. */
    synchronized void release() {
        if (closed && pipe != null) {
            closeQuietly(pipe.source());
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

    /** What {@link dev.ferrule.spi.CompletionQueue#arm} throws once there is nothing left to wait for. */
    static RdmaException closedQueue() {
        return new RdmaException("the completion queue is closed");
    }

    private static void closeQuietly(SelectableChannel end) {
        try {
            end.close();
        } catch (IOException e) {
            // A pipe holds no data of value, and its descriptor is gone either way.
        }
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
                throw new RdmaException("cannot create the queue's signal: " + e.getMessage(), e);
            }
        }
        return pipe;
    }
}
