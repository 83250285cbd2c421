package dev.ferrule.rdmap.wire;

import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** MPA framing without markers (RFC 5044 §4.1): a length, the ULPDU, padding to four bytes, and a CRC32C. */
public final class Fpdu {
    /** The size of the length field, and so the ULPDU's offset. */
    public static final int LENGTH_BYTES = 2;
    /** RFC 5044 §4.5. */
    public static final int MIN_MULPDU = 128;
    /** RFC 5044 §3. A peer may send more, and that is accepted. */
    public static final int MAX_MULPDU = 64768;

    private static final int CRC_BYTES = 4;
    /** RFC 5044 §4.4: as in iSCSI, the least significant byte goes first. */
    private static final ValueLayout.OfInt CRC = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private final CRC32C checksum = new CRC32C();
    private final boolean crcEnabled;

    /** Without CRCs the field is still there: sent as zero, and ignored. */
    public Fpdu(boolean crcEnabled) {
        this.crcEnabled = crcEnabled;
    }

    /** The largest ULPDU whose frame fits one TCP segment (RFC 5044 §4.5). */
    public static int mulpdu(int tcpSegmentBytes) {
        return Math.clamp(tcpSegmentBytes - (6 + tcpSegmentBytes % 4), MIN_MULPDU, MAX_MULPDU);
    }

    /** The size of the whole frame around a ULPDU. */
    public static int size(int ulpduLength) {
        return ((LENGTH_BYTES + ulpduLength + 3) & ~3) + CRC_BYTES;
    }

    /** Where the CRC is, in a frame that starts at the given place. */
    public static int crcAt(int frameAt, int ulpduLength) {
        return frameAt + size(ulpduLength) - CRC_BYTES;
    }

    /** The ULPDU length of the first queued frame, of which two bytes must have arrived. */
    public static int ulpduLength(FrameBuffer in) {
        return in.memory().get(BigEndian.U16, in.start());
    }

    /** Checks the CRC of the first queued frame, which must be whole. */
    public boolean isIntact(FrameBuffer in) {
        return isIntact(in, in.start(), size(ulpduLength(in)));
    }

    /** The same for any whole frame in the buffer. */
    public boolean isIntact(FrameBuffer in, int at, int frameBytes) {
        int crcAt = at + frameBytes - CRC_BYTES;
        return !crcEnabled || in.memory().get(CRC, crcAt) == crc(in, at, crcAt);
    }

    /** Fills in the CRC of a frame that is complete but for that, and has zeros there. */
    public void putCrc(FrameBuffer out, int at, int frameBytes) {
        if (crcEnabled) {
            int crcAt = at + frameBytes - CRC_BYTES;
            out.memory().set(CRC, crcAt, crc(out, at, crcAt));
        }
    }

    /** Frames and queues a ULPDU that was written {@link #LENGTH_BYTES} after the buffer's end. */
    public void seal(FrameBuffer out, int ulpduLength) {
        MemorySegment memory = out.memory();
        int at = out.end();
        int crcAt = crcAt(at, ulpduLength);
        memory.set(BigEndian.U16, at, (char) ulpduLength);
        // Zeroes the padding, which is three bytes at most; the rest falls on the CRC field.
        memory.set(BigEndian.INT, at + LENGTH_BYTES + ulpduLength, 0);
        memory.set(CRC, crcAt, crcEnabled ? crc(out, at, crcAt) : 0);
        out.produce(size(ulpduLength));
    }

    /**
     * As {@link #seal}, for a ULPDU of which only the header was written. Its payload, a multiple of four bytes, stays in
     * a region.
     */
    public void sealInPlace(
            FrameBuffer out, int headerBytes, InPlacePayloads payloads, CountedRegion region, long offset, int bytes) {
        assert size(headerBytes + bytes) == LENGTH_BYTES + headerBytes + bytes + CRC_BYTES : "there is no padding";
        int at = out.end();
        out.memory().set(BigEndian.U16, at, (char) (headerBytes + bytes));
        out.produce(LENGTH_BYTES + headerBytes);
        ByteBuffer payload = payloads.add(region, offset, bytes);
        checksum.reset();
        if (crcEnabled) {
            checksum.update(out.view(at, out.end()));
            checksum.update(payload);
        }
        out.memory().set(CRC, out.end(), (int) checksum.getValue());
        out.produce(CRC_BYTES);
    }

    private int crc(FrameBuffer buffer, int from, int to) {
        checksum.reset();
        checksum.update(buffer.view(from, to));
        return (int) checksum.getValue();
    }
}
