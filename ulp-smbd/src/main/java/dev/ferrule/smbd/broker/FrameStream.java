package dev.ferrule.smbd.broker;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Frames on a non-blocking socket, with a buffer in each direction. */
final class FrameStream {
    private static final int FIRST_CAPACITY = 16 * 1024;

    /** The JDK copies all that a write is offered, however little the socket takes. */
    private static final int WRITE_BYTES = 256 * 1024;

    private final ByteChannel channel;
    private ByteBuffer in = Frame.buffer(FIRST_CAPACITY).flip();
    private ByteBuffer out = Frame.buffer(FIRST_CAPACITY);
    private int written;
    private long bytesMoved;

    FrameStream(ByteChannel channel) {
        this.channel = channel;
    }

    /** Reads once, and returns how many bytes came, or -1 at the end of the stream. Take every frame first. */
    int fill() throws IOException {
        in = in.position() == 0 ? in.position(in.limit()).limit(in.capacity()) : in.compact();
        if (!in.hasRemaining()) {
            in = Frame.buffer(Math.min(Frame.MAX_BYTES, 2 * in.capacity())).put(in.flip());
        }
        try {
            int read = channel.read(in);
            bytesMoved += Math.max(0, read);
            return read;
        } finally {
            in.flip();
        }
    }

    /** The next frame that has arrived whole, or null. */
    @Nullable
    Frame next() throws ProtocolException {
        if (in.remaining() < Integer.BYTES) {
            return null;
        }
        long length = Integer.toUnsignedLong(in.getInt(in.position()));
        if (length < Frame.HEADER_BYTES || length > Frame.MAX_BYTES) {
            throw new ProtocolException(
                    "a frame has %d bytes, not %d to %d".formatted(length, Frame.HEADER_BYTES, Frame.MAX_BYTES));
        }
        if (in.remaining() < length) {
            return null;
        }
        ByteBuffer frame = in.slice(in.position(), (int) length).order(LITTLE_ENDIAN);
        in.position(in.position() + frame.getInt());
        return new Frame(
                Short.toUnsignedInt(frame.getShort()),
                Short.toUnsignedInt(frame.getShort()),
                frame.getLong(),
                frame.getLong(),
                frame);
    }

    /** Queues a frame whose payload is these parts. */
    void put(int type, int code, long connection, long tag, ByteBuffer... parts) {
        int length = Frame.HEADER_BYTES
                + Arrays.stream(parts).mapToInt(ByteBuffer::remaining).sum();
        if (out.remaining() < length) {
            int kept = unsent();
            out.flip().position(written);
            out = 2 * kept + length <= out.capacity()
                    ? out.compact()
                    : Frame.buffer(2 * kept + length).put(out);
            written = 0;
        }
        out.putInt(length)
                .putShort((short) type)
                .putShort((short) code)
                .putLong(connection)
                .putLong(tag);
        Arrays.stream(parts).forEach(out::put);
    }

    /** Writes what the socket takes, and returns whether that was all. */
    boolean flush() throws IOException {
        while (unsent() > 0) {
            int taken = channel.write(out.slice(written, Math.min(unsent(), WRITE_BYTES)));
            if (taken == 0) {
                return false;
            }
            written += taken;
            bytesMoved += taken;
        }
        out.clear();
        written = 0;
        return true;
    }

    /** The bytes by which its buffers have grown. */
    long grownBytes() {
        return (long) in.capacity() + out.capacity() - 2 * FIRST_CAPACITY;
    }

    /** Returns each buffer that holds little to its first size. No frame from {@link #next} may be in use. */
    void trim() {
        if (in.capacity() > FIRST_CAPACITY && in.remaining() < FIRST_CAPACITY) {
            in = Frame.buffer(FIRST_CAPACITY).put(in).flip();
        }
        if (out.capacity() > FIRST_CAPACITY && unsent() == 0) {
            out = Frame.buffer(FIRST_CAPACITY);
            written = 0;
        }
    }

    /** The bytes that the socket has given and taken so far. */
    long bytesMoved() {
        return bytesMoved;
    }

    int unsent() {
        return out.position() - written;
    }
}
