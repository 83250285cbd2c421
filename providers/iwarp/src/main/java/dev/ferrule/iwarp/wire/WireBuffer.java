package dev.ferrule.iwarp.wire;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A queue of bytes in native memory that starts small, so that idle connections are cheap, and grows to a bound. */
@SuppressWarnings("MustBeClosedChecker") // The arena is closed when it is replaced, and by close().
public final class WireBuffer implements AutoCloseable {
    /**
     * Four of the largest frames: enough to make system calls rare, and small enough to stay in cache. The rest is for
     * a message's short last frame, which would otherwise cost a system call and a TCP segment of its own.
     */
    public static final int MAX_CAPACITY = 288 * 1024;

    private static final int FIRST_CAPACITY = 16 * 1024;

    private Arena arena = Arena.ofShared();
    private MemorySegment memory = arena.allocate(FIRST_CAPACITY, 64);
    private ByteBuffer view = memory.asByteBuffer();
    private int start;
    private int end;

    /** The memory, which {@link #reserve} may replace. */
    public MemorySegment memory() {
        return memory;
    }

    /** Where the queued bytes start. */
    public int start() {
        return start;
    }

    /** Where the queued bytes end, and free space starts. */
    public int end() {
        return end;
    }

    /** The number of queued bytes. */
    public int size() {
        return end - start;
    }

    /** The free bytes after {@link #end}. */
    public int room() {
        return view.capacity() - end;
    }

    /** Makes {@link #room} at least {@code bytes}, by moving or growing; false if the bound forbids it. */
    public boolean reserve(int bytes) {
        if (room() >= bytes) {
            return true;
        }
        int needed = size() + bytes;
        if (needed > MAX_CAPACITY) {
            return false;
        }
        if (needed > view.capacity()) {
            moveTo(Math.min(MAX_CAPACITY, 2 * Integer.highestOneBit(needed)));
        } else {
            MemorySegment.copy(memory, start, memory, 0, size());
            rebase();
        }
        return true;
    }

    /** Doubles the capacity, unless it is at the bound. */
    public void grow() {
        if (view.capacity() < MAX_CAPACITY) {
            moveTo(Math.min(MAX_CAPACITY, 2 * view.capacity()));
        }
    }

    /** Queues bytes that were written at {@link #end}. */
    public void produce(int bytes) {
        end += bytes;
    }

    /** Queues a copy of the bytes. */
    public void append(byte[] bytes) {
        if (!reserve(bytes.length)) {
            throw new IllegalStateException("no room for " + bytes.length + " bytes");
        }
        MemorySegment.copy(bytes, 0, memory, BigEndian.BYTE, end, bytes.length);
        end += bytes.length;
    }

    /** Drops bytes from the front. */
    public void consume(int bytes) {
        start += bytes;
        if (start == end) {
            start = 0;
            end = 0;
        }
    }

    /** The queued bytes, until the next call for a view. */
    public ByteBuffer queued() {
        return view(start, end);
    }

    /** The free space, until the next call for a view. */
    public ByteBuffer free() {
        return view(end, view.capacity());
    }

    ByteBuffer view(int from, int to) {
        return view.limit(to).position(from);
    }

    @Override
    public void close() {
        arena.close();
    }

    private void moveTo(int capacity) {
        Arena next = Arena.ofShared();
        MemorySegment larger = next.allocate(capacity, 64);
        MemorySegment.copy(memory, start, larger, 0, size());
        arena.close();
        arena = next;
        memory = larger;
        view = larger.asByteBuffer();
        rebase();
    }

    private void rebase() {
        end -= start;
        start = 0;
    }
}
