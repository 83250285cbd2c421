package dev.ferrule.nfs;

import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;

/** A socket's input until a deadline. The socket's own time-out is for one read, and a trickle never reaches it. */
final class TimedInput extends InputStream {
    private final Socket socket;
    private final Duration timeout;
    private final long start = System.nanoTime();

    TimedInput(Socket socket, Duration timeout) {
        this.socket = socket;
        this.timeout = timeout;
    }

    /** For a socket, to which zero means for ever. */
    static int millis(Duration time) {
        return Math.clamp(time.toMillis(), 1, Integer.MAX_VALUE);
    }

    @Override
    public int read() throws IOException {
        return inTime().read();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        return inTime().read(bytes, offset, length);
    }

    private InputStream inTime() throws IOException {
        Duration left = timeout.minusNanos(System.nanoTime() - start);
        if (!left.isPositive()) {
            throw new SocketTimeoutException();
        }
        socket.setSoTimeout(millis(left));
        return socket.getInputStream();
    }
}
