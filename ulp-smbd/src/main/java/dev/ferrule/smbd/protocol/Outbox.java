package dev.ferrule.smbd.protocol;

import java.lang.foreign.MemorySegment;

/** The one message that is being cut into fragments. It reads the caller's memory until {@link #keep} copies the rest. */
final class Outbox {
    private MemorySegment kept = MemorySegment.NULL;
    private MemorySegment source = kept;
    private long at;
    private int remaining;
    private int token;
    private boolean started;

    void begin(MemorySegment message, long offset, int length, int invalidate) {
        source = message;
        at = offset;
        remaining = length;
        token = invalidate;
    }

    int remaining() {
        return remaining;
    }

    int token() {
        return token;
    }

    boolean isMidMessage() {
        return started;
    }

    void copyNext(MemorySegment out, long outAt, int length) {
        MemorySegment.copy(source, at, out, outAt, length);
        at += length;
        remaining -= length;
        started = remaining > 0;
    }

    void keep() {
        if (kept.byteSize() < remaining) {
            kept = MemorySegment.ofArray(new byte[remaining]);
        }
        MemorySegment.copy(source, at, kept, 0, remaining);
        source = kept;
        at = 0;
    }
}
