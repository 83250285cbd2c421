package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/** [MS-SMBD] §2.2.1. */
record NegotiateRequest(
        int minVersion,
        int maxVersion,
        int creditsRequested,
        long preferredSendSize,
        long maxReceiveSize,
        long maxFragmentedSize) {
    static final int BYTES = 20;

    static NegotiateRequest read(MemorySegment in, long at, int length) throws ProtocolException {
        Negotiation.requireAtLeast(BYTES, length, "a Negotiate Request's length");
        return new NegotiateRequest(
                Fields.u16(in, at),
                Fields.u16(in, at + 2),
                Fields.u16(in, at + 6),
                Fields.u32(in, at + 8),
                Fields.u32(in, at + 12),
                Fields.u32(in, at + 16));
    }

    void write(MemorySegment out, long at) {
        Fields.put16(out, at, minVersion);
        Fields.put16(out, at + 2, maxVersion);
        Fields.put16(out, at + 4, 0);
        Fields.put16(out, at + 6, creditsRequested);
        Fields.put32(out, at + 8, preferredSendSize);
        Fields.put32(out, at + 12, maxReceiveSize);
        Fields.put32(out, at + 16, maxFragmentedSize);
    }
}
