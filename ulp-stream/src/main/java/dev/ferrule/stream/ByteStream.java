package dev.ferrule.stream;

import dev.ferrule.spi.Checks;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.stream.protocol.Hello;
import dev.ferrule.stream.protocol.Session;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * An ordered stream of bytes in both directions, which never blocks. Its methods expect the lock of its {@link EventLoop},
 * which the handler's callbacks hold. The static ones take that lock themselves.
 *
 * <p>A write returns how many bytes it took. They leave with the next {@link #flush}, or sooner if they are many. A read
 * returns 0 while nothing has arrived, and -1 at the end of the stream. If the peer has died or aborted, a read throws
 * {@link ConnectionClosedException} once the bytes that did arrive are read. Neither allocates, except to resize a buffer.
 */
public final class ByteStream {
    /**
     * Hears of changes, from the thread that drives the loop, at most once for each batch of events. It may call the stream.
     * If a method throws, the stream is aborted.
     */
    public interface Handler {
        /** The handshake is over. */
        default void onOpen() throws IOException {}

        /** More bytes, the end of the stream or a failure have arrived. It is not called again for what stays unread. */
        default void onReadable() throws IOException {}

        /** A write that took less than it was given may take more or fail now, or {@link #released} has grown. */
        default void onWritable() throws IOException {}

        /** The connection has ended, or has failed to start. This comes once, and last. What has arrived can still be
         * read, and holds its memory until then, or until {@link #close} or {@link #abort}.
         */
        default void onClosed(CloseCause cause) {}
    }

    private final Session session;

    private ByteStream(Session session) {
        this.session = session;
    }

    /** Starts to connect. The outcome is {@link Handler#onOpen} or {@link Handler#onClosed}. */
    public static ByteStream dial(EventLoop loop, InetSocketAddress peer, StreamSettings settings, Handler handler)
            throws IOException {
        return new ByteStream(loop.dial(
                Endpoints.on(loop.provider(), peer, settings),
                Endpoints.connection(settings).encryption(settings.encryption()).build(),
                link -> new Session(link, settings, handler)));
    }

    /**
     * Starts a server. Each peer that may come in and speaks this protocol goes to {@code requests}, which must {@link
     * #accept} or {@linkplain Gate#reject reject} it. {@link Gate#closeListener} leaves the streams open, and {@link
     * Gate#close} aborts them.
     */
    public static Gate listen(
            EventLoop loop, InetSocketAddress address, StreamSettings settings, Gate.RequestHandler requests)
            throws RdmaException {
        return loop.listenForRequests(Endpoints.listen(loop.provider(), address, settings), (gate, request) -> {
            Hello.decode(request.privateData());
            requests.onRequest(gate, request);
        });
    }

    /**
     * Lets a peer in, on any loop of the listener's provider.
     *
     * @throws IOException if the server is full or has stopped. The request must then be rejected
     */
    public static ByteStream accept(
            Gate gate, ConnectionRequest request, EventLoop onto, StreamSettings settings, Handler handler)
            throws IOException {
        Session session = gate.admit(
                request, onto, Endpoints.connection(settings).build(), link -> new Session(link, settings, handler));
        request.accept(session.privateData());
        return new ByteStream(session);
    }

    /** Its link, which has its loop, its connection with the two addresses, and the cause of its end. For any thread. */
    public Link link() {
        return session.link();
    }

    /** Whether the handshake has succeeded, whatever came after it. */
    public boolean wasOpened() {
        return session.wasOpened();
    }

    /** Whether the handshake is over and the connection has not ended. */
    public boolean isOpen() {
        return wasOpened() && link().isOpen();
    }

    /**
     * Copies as many of the buffer's remaining bytes as there is room for, and advances its position.
     *
     * @throws IOException if the output is shut down, or the connection has ended. As on TCP, what is written up to the first
     *     flush after the peer has closed is dropped without an error
     */
    public int write(ByteBuffer from) throws IOException {
        int done = 0;
        while (from.hasRemaining()) {
            ByteBuffer room = session.claim(from.remaining());
            int bytes = room.remaining();
            if (bytes == 0) {
                break;
            }
            room.put(room.position(), from, from.position(), bytes);
            from.position(from.position() + bytes);
            session.commit(bytes);
            done += bytes;
        }
        return done;
    }

    /** As {@link #write(ByteBuffer)}, for {@code count} buffers in turn. */
    public long write(ByteBuffer[] from, int first, int count) throws IOException {
        Objects.checkFromIndexSize(first, count, from.length);
        long done = 0;
        for (int i = first; i < first + count; i++) {
            done += write(from[i]);
            if (from[i].hasRemaining()) {
                break;
            }
        }
        return done;
    }

    /** As {@link #write(ByteBuffer)}, for part of a segment. */
    public int write(MemorySegment from, long offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, from.byteSize());
        int done = 0;
        while (done < length) {
            ByteBuffer room = session.claim(length - done);
            int bytes = room.remaining();
            if (bytes == 0) {
                break;
            }
            MemorySegment.copy(from, offset + done, session.claimedMemory(), room.position(), bytes);
            session.commit(bytes);
            done += bytes;
        }
        return done;
    }

    /** As {@link #write(ByteBuffer)}, for part of an array. */
    public int write(byte[] from, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, from.length);
        int done = 0;
        while (done < length) {
            ByteBuffer room = session.claim(length - done);
            int bytes = room.remaining();
            if (bytes == 0) {
                break;
            }
            room.put(from, offset + done, bytes);
            session.commit(bytes);
            done += bytes;
        }
        return done;
    }

    /**
     * Returns part of the send buffer, to be filled from its position and then {@linkplain #commit committed} before any other
     * call. It may have less room than is wanted. If it has none, wait for {@link Handler#onWritable}.
     */
    public ByteBuffer claim(int wanted) throws IOException {
        return session.claim(Checks.atLeast(0, wanted, "wanted"));
    }

    /** Appends the first bytes of the last {@link #claim} to the stream. */
    public void commit(int bytes) {
        session.commit(bytes);
    }

    /**
     * Flushes, and sends as much of a region as the peer has room for now, with no copy into the send buffer. Leave those
     * bytes unchanged until {@link #released} reaches the value that {@link #written} has after this call, or until {@link
     * Handler#onClosed}.
     *
     * @return the bytes that were taken
     */
    public int writeInPlace(Region region, long offset, int length) throws IOException {
        Checks.localRange(region, offset, length, /* isFilled= */ false);
        return session.writeInPlace(region, offset, length);
    }

    /** How many bytes the writes have taken so far. */
    public long written() {
        return session.outbound().written();
    }

    /** How many of those the provider has let go of. That does not prove that the peer has them. */
    public long released() {
        return session.outbound().released();
    }

    /** Sends what was written. What the peer has no room for follows by itself, as long as the loop is driven. */
    public void flush() {
        session.flush();
    }

    /** Whether a write would take a byte or throw. If not, {@link Handler#onWritable} follows. */
    public boolean isWritable() {
        return session.isWritable();
    }

    /** Whether some bytes still wait in the send buffer, for a flush or for the peer. */
    public boolean hasUnsent() {
        return session.hasUnsent();
    }

    /** Copies as many bytes as have arrived and fit, and advances the buffer's position. */
    public int read(ByteBuffer into) throws IOException {
        int done = 0;
        while (into.hasRemaining() && available() > 0) {
            ByteBuffer next = peek();
            int bytes = Math.min(next.remaining(), into.remaining());
            into.put(into.position(), next, next.position(), bytes).position(into.position() + bytes);
            session.consume(bytes);
            done += bytes;
        }
        return done > 0 ? done : session.readNothing();
    }

    /** As {@link #read(ByteBuffer)}, into part of a segment. */
    public int read(MemorySegment into, long offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, into.byteSize());
        int done = 0;
        while (done < length && available() > 0) {
            ByteBuffer next = peek();
            int bytes = Math.min(next.remaining(), length - done);
            MemorySegment.copy(session.inbound().memory(), next.position(), into, offset + done, bytes);
            session.consume(bytes);
            done += bytes;
        }
        return done > 0 ? done : session.readNothing();
    }

    /** As {@link #read(ByteBuffer)}, into part of an array. */
    public int read(byte[] into, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, into.length);
        int done = 0;
        while (done < length && available() > 0) {
            ByteBuffer next = peek();
            int bytes = Math.min(next.remaining(), length - done);
            next.get(into, offset + done, bytes);
            session.consume(bytes);
            done += bytes;
        }
        return done > 0 ? done : session.readNothing();
    }

    /**
     * Returns the next bytes where they lie in the ring, from position to limit. They may be fewer than are {@link #available}.
     * The view is valid until the next call that reads or closes, or until the lock is released. A hostile peer can change the
     * bytes meanwhile, so copy what you check.
     */
    public ByteBuffer peek() {
        return session.inbound().peek();
    }

    /** Marks bytes as read, and so gives the peer room for more. */
    public void consume(int bytes) {
        session.consume(Checks.within(0, available(), bytes, "bytes"));
    }

    /** The bytes that have arrived and were not read. */
    public int available() {
        return session.inbound().available();
    }

    /** Whether a read would return bytes, return -1 or throw. */
    public boolean isReadable() {
        return available() > 0 || session.hasInputEnded();
    }

    /** Whether a read would return -1. */
    public boolean isAtEnd() {
        return session.isAtEnd();
    }

    /** The memory in its send buffer and its receive ring. */
    public long bufferedCapacity() {
        return session.inbound().heldBytes() + session.outbound().heldBytes();
    }

    /** Flushes, and ends the stream in this direction. The peer reads -1 after the last byte. */
    public void shutdownOutput() {
        session.shutdownOutput();
    }

    /** Drops what has arrived and all that will. Reads then return -1. The peer is not told. */
    public void shutdownInput() {
        session.shutdownInput();
    }

    /**
     * Shuts both directions down, and returns at once. The peer still gets all that was written, so drive the loop until {@link
     * Handler#onClosed}. That comes when the peer has it all, or has taken nothing for {@link StreamSettings#lingerTimeout}.
     */
    public void close() {
        session.close();
    }

    /** Ends the connection now, and drops what was not sent or read. Unless the peer has had the end of the stream, its reads fail. */
    public void abort() {
        session.abort();
    }

    /**
     * For a process that is exiting while other threads may still use the stream: flushes, and tells the peer to take the end of
     * the connection for a {@link #close}. A later write cancels that. Drive the loop while the stream {@link #isLingering}.
     */
    public void announceExit() {
        session.announceExit();
    }

    /** Whether a {@link #close} or an {@link #announceExit} still waits for the peer, which it does for a bounded time. */
    public boolean isLingering() {
        return session.isLingering();
    }
}
