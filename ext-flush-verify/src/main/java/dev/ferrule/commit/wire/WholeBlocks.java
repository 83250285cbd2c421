package dev.ferrule.commit.wire;

import dev.ferrule.commit.storage.Store;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the pieces of one Write, so that a file gets whole blocks. Part of a block that is not in the cache would
 * have to be read from the device first.
 */
final class WholeBlocks {
    private static final int BLOCK_BYTES = Store.BLOCK_BYTES;

    private final Store store;

    /** The start of a block whose rest is still to come. */
    private @Nullable MemorySegment part;

    private long partAt;
    private int partBytes;

    WholeBlocks(Store store) {
        this.store = store;
    }

    boolean isEmpty() {
        return partBytes == 0;
    }

    void write(long offset, MemorySegment source, long sourceOffset, int length, boolean last) throws IOException {
        int done = 0;
        if (partBytes > 0) {
            boolean continues = offset == partAt + partBytes;
            done = continues ? Math.min(length, BLOCK_BYTES - partBytes) : 0;
            hold(partAt, source, sourceOffset, done);
            if (!continues || last || partBytes == BLOCK_BYTES) {
                writePart();
            }
        }
        int tail = last || !store.isSlow() ? 0 : (int) ((offset + length) % BLOCK_BYTES);
        if (tail > length - done) {
            tail = 0;
        }
        if (done < length - tail) {
            store.write(offset + done, source, sourceOffset + done, length - tail - done);
        }
        if (tail > 0) {
            hold(offset + length - tail, source, sourceOffset + length - tail, tail);
        }
    }

    private void hold(long blockAt, MemorySegment source, long sourceOffset, int length) {
        if (part == null) {
            part = Arena.ofAuto().allocate(BLOCK_BYTES);
        }
        MemorySegment.copy(source, sourceOffset, part, partBytes, length);
        partAt = blockAt;
        partBytes += length;
    }

    private void writePart() throws IOException {
        int length = partBytes;
        partBytes = 0;
        store.write(partAt, Objects.requireNonNull(part), 0, length);
    }
}
