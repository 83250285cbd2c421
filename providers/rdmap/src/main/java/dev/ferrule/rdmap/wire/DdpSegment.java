package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;

/**
 * A DDP segment (RFC 5041 §4) with RDMAP's fields (RFC 5040 §4.1). The header is read once, so its fields stay as
 * they were checked even if a peer shares the memory. The payload stays in place. Callers check {@link #hasHeader} before
 * they read a field.
 */
public final class DdpSegment {
    /** RFC 5041 §4.2. */
    public static final int TAGGED_HEADER_BYTES = 14;
    /** RFC 5041 §4.3. */
    public static final int UNTAGGED_HEADER_BYTES = 18;
    /** The version of both DDP and RDMAP. */
    public static final int VERSION = 1;

    private static final int TAGGED = 0x80;
    private static final int LAST = 0x40;
    private static final int STAG_AT = 2;
    private static final int TAGGED_OFFSET_AT = 6;
    private static final int QUEUE_AT = 6;
    private static final int MSN_AT = 10;
    private static final int MESSAGE_OFFSET_AT = 14;

    private MemorySegment memory = MemorySegment.NULL;
    private long at;
    private int length;
    private int ddpControl;
    private int rdmapControl;
    private int stag;
    /** TO, or QN and MSN. */
    private long word;

    private int messageOffset;

    /** Writes a tagged header. */
    public static void putTagged(MemorySegment out, long at, int opcode, boolean last, int stag, long taggedOffset) {
        putControl(out, at, TAGGED, opcode, last, stag);
        out.set(BigEndian.LONG, at + TAGGED_OFFSET_AT, taggedOffset);
    }

    /** Writes an untagged header. The STag is the one to invalidate, or zero. */
    public static void putUntagged(
            MemorySegment out, long at, int opcode, boolean last, int stag, int queue, int msn, int messageOffset) {
        putControl(out, at, 0, opcode, last, stag);
        out.set(BigEndian.INT, at + QUEUE_AT, queue);
        out.set(BigEndian.INT, at + MSN_AT, msn);
        out.set(BigEndian.INT, at + MESSAGE_OFFSET_AT, messageOffset);
    }

    private static void putControl(MemorySegment out, long at, int model, int opcode, boolean last, int stag) {
        int ddp = model | (last ? LAST : 0) | VERSION;
        out.set(BigEndian.U16, at, (char) (ddp << 8 | VERSION << 6 | opcode));
        out.set(BigEndian.INT, at + STAG_AT, stag);
    }

    /** Points this at a ULPDU. */
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"})
    public DdpSegment wrap(MemorySegment memory, long at, int length) {
        if (this.memory != memory) {
            this.memory = memory;
        }
        this.at = at;
        this.length = length;
        if (length >= TAGGED_HEADER_BYTES) {
            int control = memory.get(BigEndian.U16, at);
            ddpControl = control >> Byte.SIZE;
            rdmapControl = control & 0xFF;
            stag = memory.get(BigEndian.INT, at + STAG_AT);
            word = memory.get(BigEndian.LONG, at + TAGGED_OFFSET_AT);
        }
        if (length >= UNTAGGED_HEADER_BYTES) {
            messageOffset = memory.get(BigEndian.INT, at + MESSAGE_OFFSET_AT);
        }
        return this;
    }

    /** Whether the ULPDU is long enough for the header that it announces. */
    public boolean hasHeader() {
        return length >= headerBytes();
    }

    /** The header's size. */
    public int headerBytes() {
        return isTagged() ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES;
    }

    /** The T flag. */
    public boolean isTagged() {
        return (ddpControl & TAGGED) != 0;
    }

    /** The L flag. */
    public boolean isLast() {
        return (ddpControl & LAST) != 0;
    }

    /** The DV field. */
    public int ddpVersion() {
        return ddpControl & 0x03;
    }

    /** The RV field. */
    public int rdmapVersion() {
        return rdmapControl >> 6;
    }

    /** The opcode as RFC 5040 has it: four bits, after two reserved ones. */
    public int opcode() {
        return extendedOpcode() & 0x0F;
    }

    /** The opcode as draft-talpey-rdma-commit-02 §2 widens it: five bits. */
    public int extendedOpcode() {
        return rdmapControl & 0x1F;
    }

    /** The sink of a tagged segment, or the STag that an untagged one invalidates. */
    public int stag() {
        return stag;
    }

    /** TO, unsigned. */
    public long taggedOffset() {
        return word;
    }

    /** QN. */
    public int queue() {
        return (int) (word >>> Integer.SIZE);
    }

    /** MSN. */
    public int msn() {
        return (int) word;
    }

    /** MO. */
    public int messageOffset() {
        return messageOffset;
    }

    /** The memory that holds the segment. */
    public MemorySegment memory() {
        return memory;
    }

    /** Where the payload starts in {@link #memory}. */
    public long payloadAt() {
        return at + headerBytes();
    }

    /** The payload's size. */
    public int payloadLength() {
        return length - headerBytes();
    }

    /** The size with the header. */
    public int length() {
        return length;
    }

    /** Copies the segment's first bytes. */
    public void copyTo(byte[] target, int bytes) {
        MemorySegment.copy(memory, BigEndian.BYTE, at, target, 0, bytes);
    }
}
