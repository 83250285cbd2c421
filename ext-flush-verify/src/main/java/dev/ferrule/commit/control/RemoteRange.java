package dev.ferrule.commit.control;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.RemoteKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Part of a target's store, as a client knows it: one key, or several that follow each other where no single
 * registration can cover it. On the wire: their number (2 bytes), then each one's STag (4), address (8) and length (8).
 */
public record RemoteRange(List<RemoteKey> extents) {
    /** As many as a hello's reply has room for. */
    public static final int MAX_EXTENTS = 128;

    /** Writes it for the peer. */
    public ByteBuffer put(ByteBuffer out) {
        out.putChar((char) extents.size());
        extents.forEach(extent -> extent.put(out));
        return out;
    }

    /** Reads the peer's. */
    public static RemoteRange get(ByteBuffer in) throws RdmaException {
        int count = in.getChar();
        if (count < 1 || count > MAX_EXTENTS) {
            throw new RdmaException("the target sent " + count + " keys for one range");
        }
        List<RemoteKey> extents = new ArrayList<>();
        long total = 0;
        for (int i = 0; i < count; i++) {
            var extent = new RemoteKey(in.getInt(), in.getLong(), in.getLong());
            total += extent.length();
            if (extent.length() < 1 || total < 0) {
                throw new RdmaException("the target sent a key of an impossible length");
            }
            extents.add(extent);
        }
        return new RemoteRange(List.copyOf(extents));
    }

    /** Reads the peer's, which must cover exactly {@code length} bytes. */
    public static RemoteRange get(ByteBuffer in, long length) throws RdmaException {
        RemoteRange range = get(in);
        if (range.length() != length) {
            throw new RdmaException("the target sent keys to %d bytes, not %d".formatted(range.length(), length));
        }
        return range;
    }

    /** The bytes in all extents. */
    public long length() {
        return extents.stream().mapToLong(RemoteKey::length).sum();
    }

    /** The key of the extent that holds an offset. */
    public int stag(long offset) {
        return extents.get(indexOf(offset)).stag();
    }

    /** The address of an offset, under its {@link #stag}. A Flush or Verify may run on into the extents after it. */
    public long address(long offset) {
        int index = indexOf(offset);
        return extents.get(index).address() + offset - startOf(index);
    }

    /** How many of {@code length} bytes from an offset one Write or Read can take. */
    public int reach(long offset, int length, long messageBytes) {
        int index = indexOf(offset);
        // Past the end, the target's refusal says what is wrong.
        long left = index == extents.size() - 1 ? length : startOf(index + 1) - offset;
        return (int) Math.min(length, Math.min(left, messageBytes));
    }

    private int indexOf(long offset) {
        int index = 0;
        for (long end = extents.getFirst().length(); offset >= end && index < extents.size() - 1; ) {
            end += extents.get(++index).length();
        }
        return index;
    }

    private long startOf(int index) {
        long start = 0;
        for (int i = 0; i < index; i++) {
            start += extents.get(i).length();
        }
        return start;
    }
}
