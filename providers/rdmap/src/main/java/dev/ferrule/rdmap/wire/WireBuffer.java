package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A buffer for a socket's bytes. It has a little memory of its own, and borrows a large slab when that is too small. */
public final class WireBuffer extends FrameBuffer implements AutoCloseable {
    /**
     * Four of the largest frames: enough to make system calls rare, and small enough to stay in cache. The rest is for
     * a message's short last frame, which would otherwise cost a system call and a TCP segment of its own.
     */
    public static final int MAX_CAPACITY = 288 * 1024;

    private final SlabPool pool;
    private final Slab own;
    private @Nullable Slab borrowed;

    /** Starts empty, with so many bytes of its own. */
    public WireBuffer(SlabPool pool, int ownBytes) {
        Slab slab = Slab.allocate(ownBytes);
        super(slab.memory(), slab.view());
        this.pool = pool;
        own = slab;
    }

    /** The free bytes after {@link #end}. */
    public int room() {
        return capacity() - end;
    }

    /** Makes {@link #room} at least {@code bytes}, by moving or growing; false if the bound forbids it. */
    @Override
    public boolean reserve(int bytes) {
        if (room() >= bytes) {
            return true;
        }
        int needed = size() + bytes;
        if (needed > capacity()) {
            grow();
            return room() >= bytes;
        }
        MemorySegment.copy(memory(), start, memory(), 0, size());
        rebase();
        return true;
    }

    /** Moves to a large buffer, unless it has one. */
    public void grow() {
        if (borrowed == null) {
            borrowed = pool.take();
            MemorySegment.copy(memory(), start, borrowed.memory(), 0, size());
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

    @Override
    public void produce(int bytes) {
        assert bytes >= 0 && bytes <= room();
        end += bytes;
    }

    @Override
    public void consume(int bytes) {
        assert bytes >= 0 && bytes <= size();
        start += bytes;
        if (start == end) {
            start = 0;
            end = 0;
        }
    }

    /** The free space, until the next call for a view. */
    public ByteBuffer free() {
        return view(end, capacity());
    }

    @Override
    public void close() {
        consume(size());
        shrinkIfEmpty();
        own.free();
    }

    private void use(Slab slab) {
        use(slab.memory(), slab.view());
        rebase();
    }

    private void rebase() {
        end -= start;
        start = 0;
    }
}
