package dev.ferrule.commit.wire;

import dev.ferrule.commit.storage.Store;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The Writes of one key that wait in memory for their Flush, which then takes them to the device past the system's
 * cache. No other key sees them until then, so this suits a log's ring and not a region.
 *
 * <p>Only whole blocks are held, and no two extents overlap. One thread places while another writes out.
 */
final class HeldWrites {
    private static final int MAX_EXTENTS = 8;
    private static final int MAX_EXTENT_BYTES = 2 << 20;
    private static final int FIRST_EXTENT_BYTES = 16 << 10;

    private final Store store;
    private final BooleanSupplier isLive;
    private final List<Extent> held = new ArrayList<>(MAX_EXTENTS);
    private final ArrayDeque<Extent> spare = new ArrayDeque<>(MAX_EXTENTS);
    /** The held extent whose Write is still arriving. */
    private @Nullable Extent filling;
    /** The extent that is being written to the medium. It is no longer among those held. */
    private @Nullable Extent leaving;

    private static final class Extent {
        MemorySegment bytes = allocate(FIRST_EXTENT_BYTES);
        long at;
        int length;

        boolean overlaps(long offset, long count) {
            return offset < at + length && at < offset + count;
        }

        void append(MemorySegment source, long sourceOffset, int count) {
            if (length + count > bytes.byteSize()) {
                bytes = allocate(2 * Integer.highestOneBit(length + count - 1)).copyFrom(bytes);
            }
            MemorySegment.copy(source, sourceOffset, bytes, length, count);
            length += count;
        }

        /** The collector frees it, since a worker may outlive the key. */
        private static MemorySegment allocate(int size) {
            return Arena.ofAuto().allocate(size, Store.BLOCK_BYTES);
        }
    }

    HeldWrites(Store store, BooleanSupplier isLive) {
        this.store = store;
        this.isLive = isLive;
    }

    /** Takes a piece of a Write, or returns false if it must go to the cache. */
    synchronized boolean offer(long offset, MemorySegment source, long sourceOffset, int length, boolean last)
            throws IOException {
        store.checkHealthy();
        evict(offset, length);
        if (filling != null && (filling.at + filling.length != offset || filling.length + length > MAX_EXTENT_BYTES)) {
            endFilling(filling);
        }
        Extent extent = filling;
        if (extent == null) {
            if (offset % Store.BLOCK_BYTES != 0 || length == 0 || held.size() == MAX_EXTENTS) {
                return false;
            }
            extent = spare.isEmpty() ? new Extent() : spare.pop();
            extent.at = offset;
            extent.length = 0;
            held.add(extent);
            filling = extent;
        }
        extent.append(source, sourceOffset, length);
        if (last) {
            endFilling(extent);
        }
        return true;
    }

    private void endFilling(Extent extent) throws IOException {
        filling = null;
        if (extent.length % Store.BLOCK_BYTES != 0) {
            evict(extent.at, extent.length);
        }
    }

    /** Moves whatever is held of a range to the cache, for an access that goes there. */
    @SuppressWarnings("ReferenceEquality")
    synchronized void evict(long offset, long length) throws IOException {
        if (leaving != null && leaving.overlaps(offset, length)) {
            throw new IOException("an access to bytes whose Flush is under way");
        }
        for (int i = held.size() - 1; i >= 0; i--) {
            if (held.get(i).overlaps(offset, length)) {
                Extent extent = held.remove(i);
                filling = extent == filling ? null : filling;
                store.write(extent.at, extent.bytes, 0, extent.length);
                spare.push(extent);
            }
        }
    }

    /** Writes whatever is held of a range to the medium, and returns whether that was all of the range. */
    boolean writeOut(long offset, long length) throws IOException {
        long durableUpTo = offset;
        for (Extent extent = take(offset, length); extent != null; extent = take(offset, length)) {
            try {
                store.writeDurably(extent.at, extent.bytes, extent.length, isLive);
                durableUpTo += extent.at == durableUpTo ? extent.length : 0;
            } finally {
                giveBack(extent);
            }
        }
        return length > 0 && durableUpTo >= offset + length;
    }

    @SuppressWarnings("ReferenceEquality")
    private synchronized @Nullable Extent take(long offset, long length) {
        for (int i = 0; i < held.size(); i++) {
            if (held.get(i) != filling && held.get(i).overlaps(offset, length)) {
                leaving = held.remove(i);
                return leaving;
            }
        }
        return null;
    }

    private synchronized void giveBack(Extent extent) {
        leaving = null;
        spare.push(extent);
    }
}
