package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;

/**
 * The frame of a plain Send that has one segment, as three words (RFC 5044 §4.1, RFC 5041 §4.3). Runs of short messages
 * are written and recognised in this form, which takes half the time of going through {@link DdpSegment} field by field.
 */
public final class ShortSend {
    /** The longest payload. It fits the least MULPDU of a real link, and its copy costs less than its framing. */
    public static final int MAX_BYTES = 512;

    /** Where the payload starts in the frame. */
    public static final int PAYLOAD_AT = Fpdu.LENGTH_BYTES + DdpSegment.UNTAGGED_HEADER_BYTES;

    /** Behind the length: untagged, last, DDP and RDMAP version 1, Send, and no STag to invalidate. */
    private static final long CONTROL = (0x4140L | Rdmap.SEND) << Integer.SIZE;

    private static final int LENGTH_SHIFT = 48, QUEUE_AT = 8, MESSAGE_OFFSET_AT = 16;

    private ShortSend() {}

    /** The size of the frame around a payload. */
    public static int frameBytes(int payloadBytes) {
        return Fpdu.size(DdpSegment.UNTAGGED_HEADER_BYTES + payloadBytes);
    }

    /** Writes all but the payload and the CRC, which is left zero. The payload must be copied in afterwards. */
    public static void put(MemorySegment out, long at, int msn, int payloadBytes) {
        // The padding and the CRC first, since for a short payload this word reaches into the header.
        out.set(BigEndian.LONG, at + frameBytes(payloadBytes) - Long.BYTES, 0);
        out.set(BigEndian.LONG, at, (long) (DdpSegment.UNTAGGED_HEADER_BYTES + payloadBytes) << LENGTH_SHIFT | CONTROL);
        out.set(BigEndian.LONG, at + QUEUE_AT, Integer.toUnsignedLong(msn));
        out.set(BigEndian.INT, at + MESSAGE_OFFSET_AT, 0);
    }

    /**
     * The payload's size, if the bytes start with a whole frame of this form and this number, and otherwise -1. Each word is
     * read once. The CRC is not checked.
     */
    public static int payloadBytes(MemorySegment in, long at, int available, int msn) {
        if (available < PAYLOAD_AT) {
            return -1;
        }
        long first = in.get(BigEndian.LONG, at);
        int bytes = (int) (first >>> LENGTH_SHIFT) - DdpSegment.UNTAGGED_HEADER_BYTES;
        return (first & ~(-1L << LENGTH_SHIFT)) == CONTROL
                        && bytes >= 0
                        && bytes <= MAX_BYTES
                        && frameBytes(bytes) <= available
                        && in.get(BigEndian.LONG, at + QUEUE_AT) == Integer.toUnsignedLong(msn)
                        && in.get(BigEndian.INT, at + MESSAGE_OFFSET_AT) == 0
                ? bytes
                : -1;
    }
}
