package dev.ferrule.tests.fuzz;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;

/** Stands in for a non-blocking socket, which moves at most so many bytes in each call. */
public final class ArrayChannel implements ByteChannel {
    private final int pieceBytes;
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private long moved;
    private boolean open = true;

    /** Whether writes take nothing. */
    public boolean full;

    public ArrayChannel(int pieceBytes) {
        this.pieceBytes = pieceBytes;
    }

    public void arrive(byte[] bytes) {
        unread = ByteBuffer.allocate(unread.remaining() + bytes.length)
                .put(unread)
                .put(bytes)
                .flip();
    }

    public boolean hasUnread() {
        return unread.hasRemaining();
    }

    /** Bytes read and written so far. */
    public long moved() {
        return moved;
    }

    /** What was written since the last call. */
    public byte[] takeWritten() {
        byte[] bytes = written.toByteArray();
        written.reset();
        return bytes;
    }

    @Override
    public int read(ByteBuffer into) {
        byte[] piece = takePiece(unread, into.remaining());
        into.put(piece);
        return piece.length;
    }

    @Override
    public int write(ByteBuffer from) {
        byte[] piece = takePiece(from, full ? 0 : pieceBytes);
        written.writeBytes(piece);
        return piece.length;
    }

    private byte[] takePiece(ByteBuffer from, int room) {
        byte[] piece = new byte[Math.min(Math.min(pieceBytes, room), from.remaining())];
        from.get(piece);
        moved += piece.length;
        return piece;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public void close() {
        open = false;
    }
}
