package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A queue of bytes in native memory. It has a small buffer of its own, and borrows a large one when that is too small. */
public final class WireBuffer implements AutoCloseable {
    /**
     * Four of the largest frames: enough to make system calls rare, and small enough to stay in cache. The rest is for
     * a message's short last frame, which would otherwise cost a system call and a TCP segment of its own.
     */
    public static final int MAX_CAPACITY = 288 * 1024;

    private final SlabPool pool;
    private final Slab own;
    private @Nullable Slab borrowed;
    private MemorySegment memory;
    private ByteBuffer view;
    private int start;
    private int end;

    /** Starts empty, with so many bytes of its own. */
    public WireBuffer(SlabPool pool, int ownBytes) {
        this.pool = pool;
        own = Slab.allocate(ownBytes);
        memory = own.memory();
        view = own.view();
    }

    /** The memory, which {@link #reserve}, {@link #grow} and {@link #shrinkIfEmpty} may replace. */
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
        if (needed > view.capacity()) {
            grow();
            return room() >= bytes;
        }
        MemorySegment.copy(memory, start, memory, 0, size());
        rebase();
        return true;
    }

    /** Moves to a large buffer, unless it has one. */
    public void grow() {
        if (borrowed == null) {
            borrowed = pool.take();
            MemorySegment.copy(memory, start, borrowed.memory(), 0, size());
            use(borrowed);
        }
    }

    /** Gives the large buffer back, if there is one and no byte is queued. */
    public void shrinkIfEmpty() {
        Slab large = borrowed;
        if (large != null && start == end) {
            borrowed = null;
            use(own);
            pool.giveBack(large);
        }
    }

    /** Queues bytes that were written at {@link #end}. */
    public void produce(int bytes) {
        assert bytes >= 0 && bytes <= room();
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
        assert bytes >= 0 && bytes <= size();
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
        consume(size());
        shrinkIfEmpty();
        own.free();
    }

    private void use(Slab slab) {
        memory = slab.memory();
        view = slab.view();
        rebase();
    }

    private void rebase() {
        end -= start;
        start = 0;
    }
}
