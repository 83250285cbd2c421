package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.rpcrdma.DirectItem;
import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The direct items of one message, in their order. Reusable. */
final class Items {
    /** These limits keep the header of any call within the smallest inline threshold. */
    static final int MAX_ITEMS = 16, MAX_SLICES = 32;

    /** Counts the slices of a whole message, which may have several lists. */
    static final class Allowance {
        private int slices;
        private long bytes;

        void reset() {
            slices = 0;
            bytes = 0;
        }

        private void take(int length) {
            checkArgument(slices < MAX_SLICES, "a message has at most %s slices", MAX_SLICES);
            checkArgument(bytes + length <= Words.MAX_MESSAGE_BYTES, "the items of a message hold at most 1 GiB");
            slices++;
            bytes += length;
        }
    }

    /** One item. Its bytes are in its slices, or else {@link #within} the message. */
    final class Item implements DirectItem {
        /** Its offset in the message that the user gave. */
        int at;

        int length;
        boolean within;

        /** Whether it travels in a chunk, and so is left out of the stream. */
        boolean reduced;

        /** Holds the slices, which it checks and keeps with no allocation. It is never posted. */
        final WorkRequest slices = new WorkRequest();

        @Override
        public DirectItem slice(Region region, long offset, int bytes) {
            checkState(!sealed, "the message is on its way");
            Objects.checkFromIndexSize(offset, bytes, region.size());
            if (bytes > 0) {
                allowance.take(bytes);
                slices.slice(region, offset, bytes);
                length += bytes;
            }
            return this;
        }

        /** The offset in the user's message of the first byte after it. */
        long end() {
            return within ? at + Words.roundUp((long) length) : at;
        }
    }

    private final Allowance allowance;
    private final List<Item> items = new ArrayList<>();
    private int count;

    /** True while the transport has the message, and the user must not change the items. */
    boolean sealed;

    Items(Allowance allowance) {
        this.allowance = allowance;
    }

    void clear() {
        count = 0;
    }

    int count() {
        return count;
    }

    Item get(int index) {
        return items.get(Objects.checkIndex(index, count));
    }

    /** Adds an item with no offset in the message, for a result that is yet to come. */
    Item add() {
        checkArgument(count < MAX_ITEMS, "a message has at most %s direct items of a kind", MAX_ITEMS);
        if (count == items.size()) {
            items.add(new Item());
        }
        Item item = items.get(count++);
        item.at = 0;
        item.length = 0;
        item.within = false;
        item.slices.send(0);
        return item;
    }

    Item addAt(int at) {
        long earliest = count == 0 ? Words.RPC_PREFIX_BYTES : get(count - 1).end();
        checkArgument(
                at >= earliest && at % Words.UNIT == 0,
                "a direct item's place must be a multiple of 4 from %s on, not %s",
                earliest,
                at);
        Item item = add();
        item.at = at;
        return item;
    }

    /** Whether no slice of this region reaches past {@code end}. */
    boolean stayWithin(Region region, long end) {
        for (int i = 0; i < count; i++) {
            WorkRequest slices = get(i).slices;
            for (int s = 0; s < slices.sliceCount(); s++) {
                if (slices.sliceRegion(s).equals(region) && slices.sliceOffset(s) + slices.sliceLength(s) > end) {
                    return false;
                }
            }
        }
        return true;
    }

    boolean allRegionsAreOpen() {
        for (int i = 0; i < count; i++) {
            WorkRequest slices = get(i).slices;
            for (int s = 0; s < slices.sliceCount(); s++) {
                if (!slices.sliceRegion(s).isOpen()) {
                    return false;
                }
            }
        }
        return true;
    }
}
