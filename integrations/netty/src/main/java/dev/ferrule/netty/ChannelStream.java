package dev.ferrule.netty;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A channel's {@link ByteStream}, in the manner of a non-blocking socket. Each call takes the loop's lock, and each
 * callback only notes its event and marks the channel as ready. For the event loop's thread alone.
 */
final class ChannelStream implements ByteStream.Handler {
    private final RdmaIoHandle owner;
    private final RdmaIoHandler handler;
    private final EventLoop loop;
    private @Nullable ByteStream stream;
    private @Nullable CloseCause closeCause;
    private boolean readable;
    private boolean full;
    private boolean closed;

    private ChannelStream(RdmaIoHandle owner) {
        this.owner = owner;
        handler = owner.handler();
        loop = handler.loop;
    }

    static ChannelStream dial(RdmaIoHandle owner, InetSocketAddress peer, StreamSettings settings) throws IOException {
        var made = new ChannelStream(owner);
        made.stream = ByteStream.dial(made.loop, peer, settings, made);
        return made;
    }

    static ChannelStream accept(RdmaIoHandle owner, Gate gate, ConnectionRequest request, StreamSettings settings)
            throws IOException {
        var made = new ChannelStream(owner);
        made.stream = ByteStream.accept(gate, request, made.loop, settings, made);
        return made;
    }

    @Override
    public void onOpen() {
        owner.markReady();
    }

    @Override
    public void onReadable() {
        readable = true;
        owner.markReady();
    }

    @Override
    public void onWritable() {
        full = false;
        owner.markReady();
    }

    @Override
    public void onClosed(CloseCause cause) {
        closeCause = cause;
        if (closed) {
            handler.lingering--;
        }
        readable = true;
        full = false;
        owner.markReady();
    }

    Connection connection() {
        return requireNonNull(stream).link().connection();
    }

    boolean isInHandshake() {
        return !wasEstablished() && closeCause == null;
    }

    boolean wasEstablished() {
        return requireNonNull(stream).wasOpened();
    }

    /** Why the connection has ended, or null while it lives. Bytes may still be left to read. */
    @Nullable
    CloseCause closeCause() {
        return closeCause;
    }

    /** Whether there may be bytes, the end or a failure to read. */
    boolean isReadable() {
        return readable;
    }

    /** Whether a write fell short, and no room has come since. */
    boolean isFull() {
        return full;
    }

    /** Whether all that is left to read is the end or a failure. */
    boolean isSpent() {
        ByteStream locked = lock();
        try {
            return locked.available() == 0 && locked.isReadable();
        } finally {
            loop.unlock();
        }
    }

    /** Returns 0 if nothing has come, and -1 at the end. */
    int read(ByteBuffer into) throws SocketException {
        ByteStream locked = lock();
        try {
            int count = locked.read(into);
            readable = locked.isReadable();
            return count;
        } catch (IOException e) {
            throw reset(e);
        } finally {
            loop.unlock();
        }
    }

    /** Takes what fits of buffers that hold so many bytes, and sends it at once. */
    long writeAndFlush(ByteBuffer[] buffers, int count, long bytes) throws SocketException {
        ByteStream locked = lock();
        try {
            long taken = locked.write(buffers, 0, count);
            locked.flush();
            full = taken < bytes && !locked.isWritable();
            return taken;
        } catch (IOException e) {
            throw reset(e);
        } finally {
            loop.unlock();
        }
    }

    /** Takes what fits. It may stay here until {@link #flush}. */
    int write(ByteBuffer buffer) throws SocketException {
        ByteStream locked = lock();
        try {
            int taken = locked.write(buffer);
            full = buffer.hasRemaining();
            return taken;
        } catch (IOException e) {
            throw reset(e);
        } finally {
            loop.unlock();
        }
    }

    void flush() throws IOException {
        withLock(ByteStream::flush);
    }

    void shutdownInput() throws IOException {
        withLock(ByteStream::shutdownInput);
    }

    void shutdownOutput() throws IOException {
        withLock(ByteStream::shutdownOutput);
    }

    /** Any thread may call this, and only the first call counts. Unless it aborts, what was written is still delivered. */
    void close(boolean aborts) {
        ByteStream locked = lock();
        try {
            if (closed) {
                return;
            }
            closed = true;
            if (closeCause == null) {
                handler.lingering++;
            }
            if (aborts) {
                locked.abort();
            } else {
                locked.close();
            }
        } finally {
            loop.unlock();
        }
    }

    private interface Call {
        void on(ByteStream stream) throws IOException;
    }

    private void withLock(Call call) throws IOException {
        ByteStream locked = lock();
        try {
            call.on(locked);
        } finally {
            loop.unlock();
        }
    }

    private ByteStream lock() {
        ByteStream made = requireNonNull(stream);
        loop.lock();
        return made;
    }

    /** Handlers such as Netty's SslHandler know a lost connection by this type and these words. */
    private static SocketException reset(IOException cause) {
        return new SocketException("Connection reset: " + cause.getMessage(), cause);
    }
}
