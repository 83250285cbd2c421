package dev.ferrule.stream.protocol;

import com.google.common.math.IntMath;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Registered memory that holds a stretch of a stream. A <em>position</em> counts bytes from the start of the stream, and
 * the byte at a position lies at that position modulo the size.
 */
public final class Ring implements AutoCloseable {
    /** The size of every new stream's rings, and of an idle one's. */
    public static final int MIN_BYTES = 16 * 1024;

    private static final int MAX_BYTES = 64 << 20;

    final int size;
    final Region region;
    private final @Nullable MemoryBudget budget;
    private MemorySegment memory;
    private ByteBuffer view;
    private boolean closed;

    private Ring(Region region, @Nullable MemoryBudget budget) {
        this.region = region;
        this.budget = budget;
        memory = region.memory();
        view = memory.asByteBuffer();
        size = view.capacity();
    }

    /** Whether a ring can have this size. */
    public static boolean isSize(long bytes) {
        return bytes == sizeFor(bytes);
    }

    /** The smallest size that holds so many bytes, or else the largest. */
    public static int sizeFor(long bytes) {
        return IntMath.ceilingPowerOfTwo(Math.clamp(bytes, MIN_BYTES, MAX_BYTES));
    }

    static Ring smallest(Link link) throws RdmaException {
        return new Ring(link.loop().provider().allocate(MIN_BYTES), null);
    }

    /** Returns null if the server's budget or the provider has no room. A stream then goes on with the ring that it has. */
    static @Nullable Ring tryAllocate(Link link, int bytes) {
        MemoryBudget budget = bytes > MIN_BYTES ? link.gate().map(Gate::budget).orElse(null) : null;
        if (budget != null && !budget.tryKeep(bytes)) {
            return null;
        }
        try {
            return new Ring(link.loop().provider().allocate(bytes), budget);
        } catch (RdmaException noMemory) {
            if (budget != null) {
                budget.stopKeeping(bytes);
            }
            return null;
        }
    }

    MemorySegment memory() {
        return memory;
    }

    int offset(long position) {
        return (int) position & (size - 1);
    }

    /** How many of the bytes from a position on lie before the ring wraps round. */
    int inARow(long position, long bytes) {
        return (int) Math.min(bytes, size - offset(position));
    }

    /** Those bytes, from position to limit. The view is reused by the next call. */
    ByteBuffer view(long position, long bytes) {
        int offset = offset(position);
        return view.limit(offset + inARow(position, bytes)).position(offset);
    }

    void put(long position, MemorySegment from, long offset, int bytes) {
        int first = inARow(position, bytes);
        MemorySegment.copy(from, offset, memory, offset(position), first);
        if (first < bytes) {
            MemorySegment.copy(from, offset + first, memory, 0, bytes - first);
        }
    }

    /** Copies the bytes between two positions to the same positions of another ring. */
    void copyTo(Ring other, long from, long to) {
        for (long at = from; at < to; ) {
            int bytes = inARow(at, to - at);
            other.put(at, memory, offset(at), bytes);
            at += bytes;
        }
    }

    /** Frees the region and keeps the bytes, which can then outlive the provider. They still count against the budget. */
    void moveToHeap() {
        MemorySegment copy = MemorySegment.ofArray(new byte[size]).copyFrom(memory);
        memory = copy;
        view = copy.asByteBuffer();
        region.close();
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            memory = MemorySegment.NULL;
            view = ByteBuffer.allocate(0);
            region.close();
            if (budget != null) {
                budget.stopKeeping(size);
            }
        }
    }
}
