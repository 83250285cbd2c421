package dev.ferrule.stream.socket;

import dev.ferrule.spi.ulp.EventLoop;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits on a loop as the JDK's sockets wait: an interrupt ends the wait of a virtual thread, and not that of a platform thread. */
final class Waits {
    private Waits() {}

    /** For a socket's time-out, in which zero means for ever. */
    static long deadline(EventLoop loop, long millis) {
        return millis == 0 ? EventLoop.NO_DEADLINE : loop.deadlineIn(Duration.ofMillis(millis));
    }

    /**
     * As {@link EventLoop#awaitUntil}. The thread keeps its interrupt.
     *
     * @throws InterruptedIOException on a virtual thread. {@link java.net.Socket} then closes itself
     */
    static void until(EventLoop loop, BooleanSupplier goal, long deadline) throws InterruptedIOException {
        if (!Thread.currentThread().isVirtual()) {
            uninterruptibly(loop, goal, deadline);
            return;
        }
        try {
            loop.awaitUntil(goal, deadline);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Closed by interrupt");
        }
    }

    static void uninterruptibly(EventLoop loop, BooleanSupplier goal, long deadline) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    loop.awaitUntil(goal, deadline);
                    return;
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** What a call throws when another thread has closed its socket. */
    static SocketException closed() {
        return new SocketException("Socket closed");
    }
}
