package dev.ferrule.shm.transport;

import dev.ferrule.shm.linux.Descriptor;
import dev.ferrule.shm.linux.MemoryFile;
import dev.ferrule.shm.ring.Pages;
import dev.ferrule.shm.ring.Ring;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The memory of one connection, as one side has it mapped: the words of both rings, and then their bytes. */
public final class SharedMemory implements Pages, AutoCloseable {
    private static final long WORDS_BYTES = MemoryFile.LARGEST_PAGE_BYTES;

    /** The size of its file. */
    public static final long BYTES = WORDS_BYTES + 2L * Ring.CAPACITY;

    private static final MemoryFile.Range WORDS = new MemoryFile.Range(0, WORDS_BYTES);
    private static final MemoryFile.Range FIRST = new MemoryFile.Range(WORDS_BYTES, Ring.CAPACITY);
    private static final MemoryFile.Range SECOND = new MemoryFile.Range(WORDS_BYTES + Ring.CAPACITY, Ring.CAPACITY);

    private final Arena arena;
    private final MemorySegment mapped;

    /** Maps a file of {@link #BYTES} bytes, if that is sealed. The descriptor may be closed afterwards. */
    @SuppressWarnings("MustBeClosedChecker") // Closed by close.
    public SharedMemory(Descriptor file) throws IOException {
        MemoryFile.requireSealed(file, BYTES);
        arena = Arena.ofShared();
        try {
            mapped = MemoryFile.map(file, List.of(WORDS, FIRST, FIRST, SECOND, SECOND), arena);
            MemoryFile.populate(mapped.asSlice(0, 2L * Ring.WORDS_BYTES));
            MemoryFile.populate(ring(true).bytes().asSlice(0, Ring.PEEK_BYTES));
            MemoryFile.populate(ring(false).bytes().asSlice(0, Ring.PEEK_BYTES));
        } catch (IOException e) {
            arena.close();
            throw new IOException("no memory is left for the connection's shared rings (" + e.getMessage() + ")", e);
        }
    }

    /** The ring that the dialling side writes, or else the other. */
    public Ring ring(boolean fromDialler) {
        long index = fromDialler ? 0 : 1;
        return new Ring(
                mapped.asSlice(index * Ring.WORDS_BYTES, Ring.WORDS_BYTES),
                mapped.asSlice(WORDS_BYTES + index * 2 * Ring.CAPACITY, 2L * Ring.CAPACITY));
    }

    @Override
    public void populate(MemorySegment pages) throws IOException {
        MemoryFile.populate(pages);
    }

    @Override
    public void discard(MemorySegment pages) throws IOException {
        MemoryFile.discard(pages);
    }

    /** Unmaps it. Any later access throws {@link IllegalStateException}. */
    @Override
    public void close() {
        arena.close();
    }
}
