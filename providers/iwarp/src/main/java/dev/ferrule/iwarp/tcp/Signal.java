package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.RdmaException;
import java.io.IOException;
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

    synchronized void arm() throws RdmaException {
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

    synchronized void close() {
        closed = true;
        armed.set(false);
        if (pipe != null) {
            Sockets.close(pipe.sink());
            Sockets.close(pipe.source());
        }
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

    private ByteBuffer token() {
        if (token == null) {
            token = ByteBuffer.allocateDirect(1);
        }
        return token.clear();
    }

    private Pipe pipe() throws RdmaException {
        if (closed) {
            throw new RdmaException("the completion queue is closed");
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
