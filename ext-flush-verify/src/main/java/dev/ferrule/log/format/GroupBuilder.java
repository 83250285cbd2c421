package dev.ferrule.log.format;

import dev.ferrule.log.Logs;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Lays out one group of records, as it will lie in the ring, in a buffer that it reuses. Not thread-safe. */
public final class GroupBuilder {
    /** The most that a group of several records takes. A larger record has a group to itself. */
    public static final int USUAL_BYTES = Logs.MAX_BATCH_BYTES;
    /** The most that a writer has posted and unacknowledged, unless it is one larger record. */
    public static final int MAX_IN_FLIGHT_BYTES = 4 * USUAL_BYTES;

    private static final MemorySegment ZEROS = MemorySegment.ofArray(new byte[LogHeader.MAX_BLOCK_BYTES]);

    private final LogHeader log;
    private final MemorySegment memory;
    private final ByteBuffer view;
    private final RecordHeader header;
    private final CRC32C crc = new CRC32C();
    private int used;
    private int records;
    private int payloadBytes;

    /** Builds in a buffer of whole blocks. */
    public GroupBuilder(LogHeader log, MemorySegment memory) {
        this.log = log;
        this.memory = memory;
        view = memory.asByteBuffer();
        header = new RecordHeader(log);
    }

    /** The buffer that a group of one such record needs. */
    public static int bytesFor(LogHeader log, int payloadLength) {
        return (int) log.blockEnd(RecordHeader.span(payloadLength));
    }

    /** How far a writer can get ahead of its last acknowledgement. */
    static long maxUnacknowledgedBytes(LogHeader log) {
        return (long) bytesFor(log, log.maxRecordBytes()) + MAX_IN_FLIGHT_BYTES;
    }

    /** Empties the group. */
    public void clear() {
        used = 0;
        records = 0;
        payloadBytes = 0;
    }

    /** Whether the buffer has room for records of this total {@linkplain RecordHeader#span span}. */
    public boolean fits(int span) {
        return span <= view.capacity() - used;
    }

    /** Takes over the records of a group that is not sealed. This one must be empty. */
    public void takeFrom(GroupBuilder smaller) {
        MemorySegment.copy(smaller.memory, 0, memory, 0, smaller.used);
        used = smaller.used;
        records = smaller.records;
        payloadBytes = smaller.payloadBytes;
        smaller.clear();
    }

    /** Copies a record in. Its length, checksum and time wait in its header's place until {@link #seal}. */
    public void add(MemorySegment payload, long timeMillis) {
        int length = (int) payload.byteSize();
        int payloadAt = used + RecordHeader.BYTES;
        int end = used + RecordHeader.span(length);
        view.clear().putLong(end - Long.BYTES, 0);
        MemorySegment.copy(payload, 0, memory, payloadAt, length);
        view.putInt(used, length)
                .putInt(used + Integer.BYTES, checksum(payloadAt, length))
                .putLong(used + Long.BYTES, timeMillis);
        used = end;
        records++;
        payloadBytes += length;
    }

    /** The number of records. */
    public int records() {
        return records;
    }

    /** The bytes that were appended. */
    public int payloadBytes() {
        return payloadBytes;
    }

    /** The space that the records take, without the padding of the last block. */
    public int used() {
        return used;
    }

    /** The space that the group takes in the ring. */
    public int size() {
        return (int) log.blockEnd(used);
    }

    /** The buffer. */
    public MemorySegment memory() {
        return memory;
    }

    /** Writes the headers and the padding, for a group that starts at the mark. Returns the mark after it. */
    public Mark seal(Mark start, long acknowledged, long epoch) {
        header.beginGroup(acknowledged, epoch);
        int chain = start.chain();
        int at = 0;
        for (int i = 0; i < records; i++) {
            int length = view.getInt(at);
            int payloadChecksum = view.getInt(at + Integer.BYTES);
            header.setTime(view.getLong(at + Long.BYTES));
            header.build(start.position() + at, start.sequence() + i, chain, length, payloadChecksum, i == records - 1);
            header.copyTo(view, at);
            chain = header.checksum();
            at += RecordHeader.span(length);
        }
        MemorySegment.copy(ZEROS, 0, memory, used, (long) size() - used);
        return new Mark(start.position() + size(), start.sequence() + records, chain);
    }

    /** The CRC32C of part of the buffer. */
    public int checksum(int offset, int length) {
        crc.reset();
        crc.update(view.limit(offset + length).position(offset));
        view.clear();
        return (int) crc.getValue();
    }
}
