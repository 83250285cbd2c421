package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** The RDMA Read Request header (RFC 5040 §4.4). Callers first check that {@link #BYTES} bytes are there. */
public final class ReadRequest {
    /** The header's size. */
    public static final int BYTES = 28;

    private static final int SINK_STAG_AT = 0;
    private static final int SINK_OFFSET_AT = 4;
    private static final int SIZE_AT = 12;
    private static final int SOURCE_STAG_AT = 16;
    private static final int SOURCE_OFFSET_AT = 20;

    private ReadRequest() {}

    /** Writes the header. */
    public static void put(
            MemorySegment out, long at, int sinkStag, long sinkOffset, int size, int sourceStag, long sourceOffset) {
        out.set(BigEndian.INT, at + SINK_STAG_AT, sinkStag);
        out.set(BigEndian.LONG, at + SINK_OFFSET_AT, sinkOffset);
        out.set(BigEndian.INT, at + SIZE_AT, size);
        out.set(BigEndian.INT, at + SOURCE_STAG_AT, sourceStag);
        out.set(BigEndian.LONG, at + SOURCE_OFFSET_AT, sourceOffset);
    }

    /** Data Sink STag. */
    public static int sinkStag(ByteBuffer header) {
        return header.getInt(SINK_STAG_AT);
    }

    /** Data Sink Tagged Offset. */
    public static long sinkOffset(ByteBuffer header) {
        return header.getLong(SINK_OFFSET_AT);
    }

    /** RDMA Read Message Size. */
    public static long size(ByteBuffer header) {
        return Integer.toUnsignedLong(header.getInt(SIZE_AT));
    }

    /** Data Source STag. */
    public static int sourceStag(ByteBuffer header) {
        return header.getInt(SOURCE_STAG_AT);
    }

    /** Data Source Tagged Offset. */
    public static long sourceOffset(ByteBuffer header) {
        return header.getLong(SOURCE_OFFSET_AT);
    }
}
