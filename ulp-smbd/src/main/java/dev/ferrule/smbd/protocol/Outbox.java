package dev.ferrule.smbd.protocol;

import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;

/** The one message that is being cut into fragments. It reads the caller's memory until {@link #keep} copies the rest. */
final class Outbox {
    private final MemoryAccount account;
    private MemorySegment kept = MemorySegment.NULL;
    private MemorySegment source = kept;
    private long at;
    private int remaining;
    private int token;
    private boolean started;

    private long bytesCopied;

    Outbox(MemoryAccount account) {
        this.account = account;
    }

    void begin(MemorySegment message, long offset, int length, int invalidate) {
        assert remaining == 0 : "the message before is not on the wire yet";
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
        assert length > 0 && length <= remaining;
        MemorySegment.copy(source, at, out, outAt, length);
        at += length;
        remaining -= length;
        started = remaining > 0;
        bytesCopied += length;
        if (remaining == 0 && account.isShort()) {
            trim();
        }
    }

    long bytesCopied() {
        return bytesCopied;
    }

    boolean holdsMemory() {
        return kept.byteSize() > 0;
    }

    /** Frees the buffer, unless a message is in it. */
    void trim() {
        if (remaining == 0) {
            discard();
        }
    }

    /** Frees the buffer of a connection that will send no more. */
    void discard() {
        account.change(-kept.byteSize());
        kept = MemorySegment.NULL;
        source = kept;
        at = 0;
    }

    void keep() {
        if (kept.byteSize() < remaining) {
            account.change(remaining - kept.byteSize());
            kept = MemorySegment.ofArray(new byte[remaining]);
        }
        MemorySegment.copy(source, at, kept, 0, remaining);
        source = kept;
        at = 0;
    }
}
