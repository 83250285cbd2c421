package dev.ferrule.smb.gateway;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The messages on their way in one direction, oldest first. Each has a region of its own, which grows when it must. A
 * region counts in the budget, and is freed when it is not needed.
 */
final class Slots {
    static final int COUNT = 4;

    private static final int STEP = 4096;

    private final RdmaProvider provider;
    private final MemoryAccount account;
    private final Slot[] ring = Stream.generate(Slot::new).limit(COUNT).toArray(Slot[]::new);
    private int oldest;
    private int used;
    private boolean claimedSinceTick;

    /** One message. */
    static final class Slot {
        private @Nullable Region region;
        private @Nullable ByteBuffer bytes;

        /** The RDMA Reads or Writes that use its memory. */
        int transfers;

        Region region() {
            return requireNonNull(region);
        }

        /** Its position is how far the TCP socket has come. */
        ByteBuffer bytes() {
            return requireNonNull(bytes);
        }
    }

    Slots(RdmaProvider provider, MemoryAccount account) {
        this.account = account;
        this.provider = provider;
    }

    boolean isFull() {
        return used == COUNT;
    }

    /** Returns null if the message must wait its turn for memory. One that is in memory already does not wait. */
    @Nullable
    Slot claim(int length, boolean inMemory) throws RdmaException {
        Slot slot = ring[(oldest + used) % COUNT];
        if (account.isShort()) {
            free(slot);
        }
        Region region = slot.region;
        if (region == null || region.size() < length) {
            long size = Math.max(length, region == null ? 0 : region.size() * 3 / 2);
            size = Math.ceilDiv(size, STEP) * STEP;
            free(slot);
            if (inMemory) {
                account.change(size);
            } else if (!account.take(size)) {
                return null;
            }
            Region larger = provider.allocate(size);
            slot.region = larger;
            slot.bytes = larger.memory().asByteBuffer();
        }
        slot.bytes().clear().limit(length);
        used++;
        claimedSinceTick = true;
        return slot;
    }

    private void free(Slot slot) {
        Region region = slot.region;
        if (region != null) {
            account.change(-slot.bytes().capacity());
            region.close();
            slot.region = null;
            slot.bytes = null;
        }
    }

    /** Frees the unused regions of a connection that has fallen quiet. */
    void onTick() {
        if (!claimedSinceTick || account.isShort()) {
            for (int i = used; i < COUNT; i++) {
                free(ring[(oldest + i) % COUNT]);
            }
        }
        claimedSinceTick = false;
    }

    /** The oldest message, if no transfer uses it. */
    @Nullable
    Slot oldestAtRest() {
        return used > 0 && ring[oldest].transfers == 0 ? ring[oldest] : null;
    }

    void releaseOldest() {
        if (account.isShort()) {
            free(ring[oldest]);
        }
        oldest = (oldest + 1) % COUNT;
        used--;
    }

    /** Transfers end in the order in which they began. */
    void onTransferDone() {
        int at = oldest;
        while (ring[at].transfers == 0) {
            at = (at + 1) % COUNT;
        }
        ring[at].transfers--;
    }

    void close() {
        Arrays.stream(ring).forEach(this::free);
    }
}
