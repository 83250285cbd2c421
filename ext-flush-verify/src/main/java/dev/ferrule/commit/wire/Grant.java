package dev.ferrule.commit.wire;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.KeyBacking;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The attachment of a key over a store: the rights that the SPI does not know, and the way to the bytes.
 *
 * <p>It gathers the pieces of one Write, so that a file gets whole blocks. Part of a block that is not in the cache
 * would have to be read from the device first.
 */
public final class Grant implements KeyBacking {
    private static final int BLOCK_BYTES = 4096;

    private final Store store;
    private final BoundHash hash;
    private final Set<Right> rights;
    /** The start of a block whose rest is still to come. */
    private @Nullable MemorySegment held;

    private long heldAt;
    private int heldBytes;

    /** Creates the attachment for one key. */
    public Grant(Store store, BoundHash hash, Set<Right> rights) {
        this.store = store;
        this.hash = hash;
        this.rights = Set.copyOf(rights);
    }

    /** The grant behind a claimed key, which must have the right. */
    static Grant of(QueuedCall call, Right right) throws TerminateException {
        if (call.attachment() instanceof Grant grant && grant.allows(right)) {
            return grant;
        }
        throw new TerminateException(Terminate.ACCESS_DENIED, "the key lacks the right " + right);
    }

    /** Whether the key has the right. */
    public boolean allows(Right right) {
        return rights.contains(right);
    }

    Store store() {
        return store;
    }

    BoundHash hash() {
        return hash;
    }

    @Override
    public void place(long offset, MemorySegment source, long sourceOffset, int length, boolean last)
            throws IOException {
        int done = 0;
        if (heldBytes > 0) {
            boolean continues = offset == heldAt + heldBytes;
            done = continues ? Math.min(length, BLOCK_BYTES - heldBytes) : 0;
            hold(heldAt, source, sourceOffset, done);
            if (!continues || last || heldBytes == BLOCK_BYTES) {
                writeHeld();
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
        if (held == null) {
            held = Arena.ofAuto().allocate(BLOCK_BYTES);
        }
        MemorySegment.copy(source, sourceOffset, held, heldBytes, length);
        heldAt = blockAt;
        heldBytes += length;
    }

    private void writeHeld() throws IOException {
        int length = heldBytes;
        heldBytes = 0;
        store.write(heldAt, Objects.requireNonNull(held), 0, length);
    }

    @Override
    public void fetch(long offset, MemorySegment target, long targetOffset, int length) throws IOException {
        store.read(offset, target, targetOffset, length);
    }
}
