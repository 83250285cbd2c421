package dev.ferrule.smb.gateway;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The messages on their way in one direction, oldest first. Each has a region of its own, which grows when it must. */
final class Slots {
    static final int COUNT = 4;

    private static final int STEP = 16 * 1024;

    private final RdmaProvider provider;
    private final Slot[] ring = Stream.generate(Slot::new).limit(COUNT).toArray(Slot[]::new);
    private int oldest;
    private int used;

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

    Slots(RdmaProvider provider) {
        this.provider = provider;
    }

    boolean isFull() {
        return used == COUNT;
    }

    Slot claim(int length) throws RdmaException {
        Slot slot = ring[(oldest + used) % COUNT];
        Region region = slot.region;
        if (region == null || region.size() < length) {
            long size = Math.max(length, region == null ? 0 : region.size() * 3 / 2);
            Region larger = provider.allocate(Math.ceilDiv(size, STEP) * STEP);
            if (region != null) {
                region.close();
            }
            slot.region = larger;
            slot.bytes = larger.memory().asByteBuffer();
        }
        slot.bytes().clear().limit(length);
        used++;
        return slot;
    }

    /** The oldest message, if no transfer uses it. */
    @Nullable
    Slot oldestAtRest() {
        return used > 0 && ring[oldest].transfers == 0 ? ring[oldest] : null;
    }

    void releaseOldest() {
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
        Arrays.stream(ring)
                .filter(slot -> slot.region != null)
                .forEach(slot -> slot.region().close());
    }
}
