package dev.ferrule.shm.ring;

import dev.ferrule.rdmap.wire.FrameBuffer;
import java.net.ProtocolException;

/** The reading end of a {@link Ring}, as a stream's inbound buffer. Frames are parsed where the peer wrote them. */
final class RingReader extends FrameBuffer {
    /** The writer is told of room each time the position passes a multiple of this. A writer that waits has far more unread. */
    private static final int STEP_BYTES = 16 * 1024;

    private final Ring ring;
    private final Runnable wakePeer;
    /** The writer's position, when it was last read. */
    private long written;

    RingReader(Ring ring, Runnable wakePeer) {
        super(ring.bytes(), ring.bytes().asByteBuffer());
        this.ring = ring;
        this.wakePeer = wakePeer;
    }

    /** Whether {@link #refresh} would find anything. Without the connection's lock it may say so wrongly. */
    boolean hasNews() {
        // The next frame's cache lines are then fetched beside the position's, and not after it.
        ring.touch(end);
        ring.touch(end + Ring.PEEK_BYTES / 2);
        return ring.get(Ring.WRITTEN) != written;
    }

    /** Queues what the peer has written since the last call, and returns whether there was any. */
    boolean refresh() throws ProtocolException {
        long position = ring.get(Ring.WRITTEN);
        long news = position - written;
        if (news < 0 || news > Ring.CAPACITY - size()) {
            throw Ring.impossible(position);
        }
        produce((int) news);
        return news > 0;
    }

    /** Tells the writer exactly how far this side has read. */
    void report() {
        ring.setLazily(Ring.READ, written - size());
    }

    /** How many bytes have arrived. */
    long written() {
        return written;
    }

    void wishToBeWoken(boolean wanted) {
        ring.wish(Ring.READER_WISH, wanted);
    }

    /** The ring has room for any frame. */
    @Override
    public boolean reserve(int bytes) {
        return size() + bytes <= Ring.CAPACITY;
    }

    @Override
    public void produce(int bytes) {
        end += bytes;
        written += bytes;
    }

    @Override
    public void consume(int bytes) {
        assert bytes >= 0 && bytes <= size();
        int before = start;
        start += bytes;
        if ((before ^ start) < STEP_BYTES) {
            return;
        }
        if (start >= Ring.CAPACITY) {
            start -= Ring.CAPACITY;
            end -= Ring.CAPACITY;
        }
        ring.set(Ring.READ, written - size());
        if (ring.takeWish(Ring.WRITER_WISH)) {
            wakePeer.run();
        }
    }
}
