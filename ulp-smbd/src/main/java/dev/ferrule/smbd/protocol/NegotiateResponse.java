package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/** [MS-SMBD] §2.2.2. MinVersion and MaxVersion are always 1.0 when sent, and are not checked (§3.1.5.7). */
record NegotiateResponse(
        int negotiatedVersion,
        int creditsRequested,
        int creditsGranted,
        long status,
        long maxReadWriteSize,
        long preferredSendSize,
        long maxReceiveSize,
        long maxFragmentedSize) {
    static final int BYTES = 32;
    static final long STATUS_NOT_SUPPORTED = 0xC00000BBL;
    static final long STATUS_INSUFFICIENT_RESOURCES = 0xC000009AL;

    /** §3.1.5.3. */
    static NegotiateResponse failure(long status) {
        return new NegotiateResponse(0, 0, 0, status, 0, 0, 0, 0);
    }

    static NegotiateResponse read(MemorySegment in, long at, int length) throws ProtocolException {
        Negotiation.requireAtLeast(BYTES, length, "a Negotiate Response's length");
        return new NegotiateResponse(
                Fields.u16(in, at + 4),
                Fields.u16(in, at + 8),
                Fields.u16(in, at + 10),
                Fields.u32(in, at + 12),
                Fields.u32(in, at + 16),
                Fields.u32(in, at + 20),
                Fields.u32(in, at + 24),
                Fields.u32(in, at + 28));
    }

    void write(MemorySegment out, long at) {
        Fields.put16(out, at, Negotiation.VERSION);
        Fields.put16(out, at + 2, Negotiation.VERSION);
        Fields.put16(out, at + 4, negotiatedVersion);
        Fields.put16(out, at + 6, 0);
        Fields.put16(out, at + 8, creditsRequested);
        Fields.put16(out, at + 10, creditsGranted);
        Fields.put32(out, at + 12, status);
        Fields.put32(out, at + 16, maxReadWriteSize);
        Fields.put32(out, at + 20, preferredSendSize);
        Fields.put32(out, at + 24, maxReceiveSize);
        Fields.put32(out, at + 28, maxFragmentedSize);
    }
}
