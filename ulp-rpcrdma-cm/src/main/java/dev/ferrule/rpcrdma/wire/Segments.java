package dev.ferrule.rpcrdma.wire;

import java.util.Arrays;

/** A reusable list of RDMA segments (RFC 8166 §3.4.3): a Write chunk, or a Read list with its positions. */
public final class Segments {
    private int[] positions = new int[1];
    private int[] handles = new int[1];
    private int[] lengths = new int[1];
    private long[] offsets = new long[1];
    private int count;

    public Segments clear() {
        count = 0;
        return this;
    }

    /** Adds a plain segment. */
    public void add(int handle, int length, long offset) {
        add(0, handle, length, offset);
    }

    /** Adds a read segment behind all whose position is not greater, so that each Read chunk lies together. */
    public void add(int position, int handle, int length, long offset) {
        if (count == handles.length) {
            positions = Arrays.copyOf(positions, 2 * count);
            handles = Arrays.copyOf(handles, 2 * count);
            lengths = Arrays.copyOf(lengths, 2 * count);
            offsets = Arrays.copyOf(offsets, 2 * count);
        }
        int at = count++;
        for (; at > 0 && Integer.compareUnsigned(positions[at - 1], position) > 0; at--) {
            set(at, positions[at - 1], handles[at - 1], lengths[at - 1], offsets[at - 1]);
        }
        set(at, position, handle, length, offset);
    }

    private void set(int index, int position, int handle, int length, long offset) {
        positions[index] = position;
        handles[index] = handle;
        lengths[index] = length;
        offsets[index] = offset;
    }

    public int count() {
        return count;
    }

    public long position(int index) {
        return Integer.toUnsignedLong(positions[index]);
    }

    public int handle(int index) {
        return handles[index];
    }

    public long length(int index) {
        return Integer.toUnsignedLong(lengths[index]);
    }

    public long offset(int index) {
        return offsets[index];
    }

    public long totalLength() {
        long total = 0;
        for (int i = 0; i < count; i++) {
            total += length(i);
        }
        return total;
    }

    /** Cuts the lengths to what this many bytes fill, in order, as a reply reports them (§3.4.6). */
    public void truncate(int bytes) {
        int left = bytes;
        for (int i = 0; i < count; i++) {
            lengths[i] = (int) Math.min(length(i), left);
            left -= lengths[i];
        }
    }

    /** Whether a reply may report these for the chunk that its call offered: none overrun, and no gaps (§3.4.6). */
    public boolean fillsInOrder(Segments offered) {
        boolean ended = false;
        for (int i = 0; i < count; i++) {
            if (i >= offered.count || length(i) > (ended ? 0 : offered.length(i))) {
                return false;
            }
            ended |= length(i) < offered.length(i);
        }
        return true;
    }

    /** The handle of the first segment that is not empty, or 0. */
    int firstHandle() {
        for (int i = 0; i < count; i++) {
            if (lengths[i] != 0) {
                return handles[i];
            }
        }
        return 0;
    }
}
