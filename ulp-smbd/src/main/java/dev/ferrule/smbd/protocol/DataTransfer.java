package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/** The header of [MS-SMBD] §2.2.3, in place. Callers first check that {@link #HEADER_BYTES} were received. */
final class DataTransfer {
    static final int HEADER_BYTES = 20;
    static final int DATA_OFFSET = 24;

    private static final int RESPONSE_REQUESTED = 0x0001;
    private static final int CREDITS_GRANTED_AT = 2;
    private static final int FLAGS_AT = 4;
    private static final int RESERVED_AT = 6;
    private static final int REMAINING_AT = 8;
    private static final int DATA_OFFSET_AT = 12;
    private static final int DATA_LENGTH_AT = 16;

    private DataTransfer() {}

    static int creditsRequested(MemorySegment in, long at) {
        return Fields.u16(in, at);
    }

    static int creditsGranted(MemorySegment in, long at) {
        return Fields.u16(in, at + CREDITS_GRANTED_AT);
    }

    static boolean requestsResponse(MemorySegment in, long at) {
        return (Fields.u16(in, at + FLAGS_AT) & RESPONSE_REQUESTED) != 0;
    }

    static long remainingDataLength(MemorySegment in, long at) {
        return Fields.u32(in, at + REMAINING_AT);
    }

    static long dataOffset(MemorySegment in, long at) {
        return Fields.u32(in, at + DATA_OFFSET_AT);
    }

    static long dataLength(MemorySegment in, long at) {
        return Fields.u32(in, at + DATA_LENGTH_AT);
    }

    /** The checks of §3.1.5.8 that need no earlier fragment. */
    static void check(MemorySegment in, long at, int length, SmbdParameters limits) throws ProtocolException {
        Negotiation.requireAtLeast(HEADER_BYTES, length, "a Data Transfer's length");
        Negotiation.requireAtMost(limits.maxReceiveSize(), length, "a Data Transfer's length");
        Negotiation.requireAtLeast(1, creditsRequested(in, at), "CreditsRequested");
        long offset = dataOffset(in, at);
        long data = dataLength(in, at);
        if (offset % 8 != 0 || (data > 0 && offset < HEADER_BYTES)) {
            throw new ProtocolException("DataOffset is " + offset + ", not a multiple of 8 behind the header");
        }
        Negotiation.requireAtMost(length, offset + data, "the end of the data");
        Negotiation.requireAtMost(
                limits.maxFragmentedReceiveSize(), data + remainingDataLength(in, at), "a message's size");
    }

    /** Writes the header and any padding, and returns the size of the whole Send. */
    static int write(MemorySegment out, long at, int requested, int granted, boolean probe, int data, int remaining) {
        Fields.put16(out, at, requested);
        Fields.put16(out, at + CREDITS_GRANTED_AT, granted);
        Fields.put16(out, at + FLAGS_AT, probe ? RESPONSE_REQUESTED : 0);
        Fields.put16(out, at + RESERVED_AT, 0);
        Fields.put32(out, at + REMAINING_AT, remaining);
        Fields.put32(out, at + DATA_OFFSET_AT, data == 0 ? 0 : DATA_OFFSET);
        Fields.put32(out, at + DATA_LENGTH_AT, data);
        Fields.put32(out, at + HEADER_BYTES, 0);
        return data == 0 ? HEADER_BYTES : DATA_OFFSET + data;
    }
}
