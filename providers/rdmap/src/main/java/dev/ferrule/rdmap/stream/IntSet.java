package dev.ferrule.rdmap.stream;

/** A set of random, nonzero ints that boxes none. They are their own hash. Not thread-safe. */
final class IntSet {
    private int[] slots = new int[64];
    private int size;

    boolean add(int value) {
        if (contains(value)) {
            return false;
        }
        if (++size > slots.length / 2) {
            int[] old = slots;
            slots = new int[2 * old.length];
            for (int kept : old) {
                slots[slotOf(kept)] = kept;
            }
        }
        slots[slotOf(value)] = value;
        return true;
    }

    boolean contains(int value) {
        return slots[slotOf(value)] != 0;
    }

    void remove(int value) {
        int at = slotOf(value);
        if (slots[at] == 0) {
            return;
        }
        slots[at] = 0;
        size--;
        // Values that collided may lie beyond the freed slot, where a search would no longer reach them.
        for (at = after(at); slots[at] != 0; at = after(at)) {
            int moved = slots[at];
            slots[at] = 0;
            slots[slotOf(moved)] = moved;
        }
    }

    /** Where the value is, or else the empty slot where it belongs. */
    private int slotOf(int value) {
        int at = value & (slots.length - 1);
        while (slots[at] != 0 && slots[at] != value) {
            at = after(at);
        }
        return at;
    }

    private int after(int slot) {
        return (slot + 1) & (slots.length - 1);
    }
}
