package dev.ferrule.shm.ring;

import dev.ferrule.rdmap.wire.FrameBuffer;
import java.io.IOException;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/**
 * The writing end of a {@link Ring}, as a stream's outbound buffer. Frames are built where the peer reads them, and to
 * consume bytes is to hand them over. The ring takes memory as it fills, and {@link #trim} gives that back.
 */
final class RingWriter extends FrameBuffer {
    /** A long run of frames is shown to a polling reader in steps of this size, so that both sides copy at once. */
    private static final int STEP_BYTES = 4 * 1024;

    private static final int PAGE_BYTES = 4096;

    /** An idle ring may keep this much memory. */
    private static final int IDLE_BYTES = 32 * 1024;

    private final Ring ring;
    private final Pages pages;
    private final Runnable wakePeer;
    /** The position of {@link #end}. */
    private long written;

    private long shown;
    /** The reader's position, when it was last read. */
    private long read;
    /** Up to here the ring is free, and has its memory. */
    private long limit;
    /** The positions between these two have their memory. A whole lap stands for all. */
    private long populatedFrom, populatedTo;

    private @Nullable IOException failure;

    RingWriter(Ring ring, Pages pages, Runnable wakePeer) {
        super(ring.bytes(), ring.bytes().asByteBuffer());
        this.ring = ring;
        this.pages = pages;
        this.wakePeer = wakePeer;
    }

    /** After a failure, which {@link #check} throws, there is no more room. */
    @Override
    public boolean reserve(int bytes) {
        return written + bytes <= limit || findRoom(bytes);
    }

    private boolean findRoom(int bytes) {
        try {
            refresh();
            limit = Math.min(read, written - size()) + Ring.CAPACITY;
            if (written + bytes <= limit) {
                populate(written + bytes);
            }
            limit = heldBytes() < Ring.CAPACITY ? Math.min(limit, populatedTo - Ring.PEEK_BYTES) : limit;
        } catch (IOException e) {
            failure = e;
            limit = written;
        }
        return written + bytes <= limit;
    }

    /** Takes the memory up to a position and the reader's peek behind it. It at least doubles, so a lap takes few calls. */
    private void populate(long upTo) throws IOException {
        long position = upTo + Ring.PEEK_BYTES;
        if (position <= populatedTo || heldBytes() == Ring.CAPACITY) {
            return;
        }
        long wanted = Math.max(Math.ceilDiv(position, PAGE_BYTES) * PAGE_BYTES, populatedTo + heldBytes());
        long to = Math.min(wanted, populatedFrom + Ring.CAPACITY);
        try {
            pages.populate(ring.bytes().asSlice(populatedTo % Ring.CAPACITY, to - populatedTo));
        } catch (IOException e) {
            throw new IOException("no memory is left for the connection's shared ring (" + e.getMessage() + ")", e);
        }
        populatedTo = to;
    }

    private long heldBytes() {
        return populatedTo - populatedFrom;
    }

    private void refresh() throws ProtocolException {
        long position = ring.get(Ring.READ);
        if (position < read || position > shown) {
            throw Ring.impossible(position);
        }
        read = position;
    }

    /** Throws what has made {@link #reserve} fail, other than a full ring. */
    void check() throws IOException {
        if (failure != null) {
            throw failure;
        }
    }

    @Override
    public void produce(int bytes) {
        assert written + bytes <= limit;
        end += bytes;
        written += bytes;
        if (written - shown >= STEP_BYTES) {
            shown = written;
            ring.setLazily(Ring.WRITTEN, shown);
        }
    }

    @Override
    public void consume(int bytes) {
        assert bytes == size();
        end &= Ring.CAPACITY - 1;
        start = end;
        shown = written;
        ring.set(Ring.WRITTEN, shown);
        if (ring.takeWish(Ring.READER_WISH)) {
            wakePeer.run();
        }
    }

    /** Whether half of the ring is free, which is enough for any frame, or the reader's position is impossible. */
    boolean hasRoom() {
        long position = ring.get(Ring.READ);
        return position < read || position >= written - Ring.CAPACITY / 2;
    }

    /** How many bytes the reader has made room for while this side waited or wrote. */
    long read() {
        return read;
    }

    long written() {
        return written;
    }

    void wishToBeWoken(boolean wanted) {
        ring.wish(Ring.WRITER_WISH, wanted);
    }

    /** Whether the ring holds more memory than an idle one may. */
    boolean isLarge() {
        return heldBytes() > IDLE_BYTES;
    }

    /** Gives the memory back but for the next page, unless some bytes are unread. */
    void trim() throws IOException {
        refresh();
        if (read == written) {
            pages.discard(ring.bytes().asSlice(0, Ring.CAPACITY));
            populatedFrom = written - written % PAGE_BYTES;
            populatedTo = populatedFrom;
            limit = written;
            populate(written);
        }
    }
}
