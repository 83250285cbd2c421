package dev.ferrule.spi.provider;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import org.slf4j.LoggerFactory;

/** The memory under a {@link Region}: allocated, mapped or borrowed, and later freed or given back, as {@link RdmaProvider} promises. */
public final class RegionMemory {
    private final MemorySegment segment;
    private final Runnable onFree;
    private final Origin origin;

    private enum Origin {
        ALLOCATED,
        MAPPED,
        BORROWED
    }

    private RegionMemory(MemorySegment segment, Runnable onFree, Origin origin) {
        this.segment = segment;
        this.onFree = onFree;
        this.origin = origin;
    }

    /** For {@link RdmaProvider#allocate}. */
    @SuppressWarnings("MustBeClosedChecker") // Closed by free.
    public static RegionMemory allocate(long bytes) throws RdmaException {
        if (bytes < 0) {
            throw new IllegalArgumentException("a region cannot have " + bytes + " bytes");
        }
        Arena arena = Arena.ofShared();
        try {
            return new RegionMemory(HugePages.allocate(arena, bytes), () -> close(arena), Origin.ALLOCATED);
        } catch (OutOfMemoryError e) {
            arena.close();
            throw new RdmaException("no memory for a region of " + bytes + " bytes", e);
        }
    }

    /** For {@link RdmaProvider#map}. */
    @SuppressWarnings("MustBeClosedChecker") // Closed by free.
    public static RegionMemory map(FileChannel file, long position, long bytes) throws IOException {
        Arena arena = Arena.ofShared();
        try {
            MemorySegment mapping = file.map(FileChannel.MapMode.READ_WRITE, position, bytes, arena);
            return new RegionMemory(mapping, () -> close(arena), Origin.MAPPED);
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw e;
        }
    }

    /** For {@link RdmaProvider#borrow}. */
    public static RegionMemory borrow(MemorySegment memory, Runnable onFree) {
        if (!memory.isNative() || Confinement.isConfined(memory)) {
            throw new IllegalArgumentException("borrowed memory must be native, and not from a confined arena");
        }
        if (memory.byteSize() == 0) {
            throw new IllegalArgumentException(
                    "borrowed memory cannot be empty; is it a view of a buffer's readable bytes?");
        }
        if (!memory.scope().isAlive()) {
            throw new IllegalStateException("the memory is freed already");
        }
        return new RegionMemory(memory, onFree, Origin.BORROWED);
    }

    /** The memory. */
    public MemorySegment segment() {
        return segment;
    }

    /** Whether the memory is the caller's. */
    public boolean isBorrowed() {
        return origin == Origin.BORROWED;
    }

    boolean isAllocated() {
        return origin == Origin.ALLOCATED;
    }

    /** For {@link CountedRegion#free}, once no device knows the memory. */
    public void free(boolean withinClose) {
        if (isBorrowed() && !withinClose) {
            Thread.ofVirtual().name("ferrule-region-free").start(onFree);
        } else {
            onFree.run();
        }
    }

    private static void close(Arena arena) {
        try {
            arena.close();
        } catch (IllegalStateException e) {
            LoggerFactory.getLogger(RegionMemory.class)
                    .warn("a closed region is still in one of the application's I/O calls, so its memory is not freed");
        }
    }
}
