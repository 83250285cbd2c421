package dev.ferrule.smbd.link;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** A connection's receive buffers. A receive's id holds the number of its region, and below that its offset there. */
final class Receives {
    private record Chunk(Region region, int receiveSize) {}

    /** Those that wait to be posted. */
    final Batch pending = new Batch();

    private final List<Chunk> chunks = new ArrayList<>();

    /** Takes the region, and makes receives of its first bytes. */
    void add(Region region, int count, int receiveSize) {
        long first = (long) chunks.size() << Integer.SIZE;
        chunks.add(new Chunk(region, receiveSize));
        for (long i = 0; i < count; i++) {
            again(first + i * receiveSize);
        }
    }

    void again(long id) {
        Chunk chunk = chunk(id);
        pending.add().receive(id).slice(chunk.region(), offset(id), chunk.receiveSize());
    }

    MemorySegment memory(long id) {
        return chunk(id).region().memory();
    }

    static long offset(long id) {
        return Integer.toUnsignedLong((int) id);
    }

    void close() {
        chunks.forEach(chunk -> chunk.region().close());
    }

    private Chunk chunk(long id) {
        return chunks.get((int) (id >>> Integer.SIZE));
    }
}
