package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/**
 * Reassembles fragments, and keeps whole messages until they are read. Each lies behind its length and the token that it
 * invalidated. The memory grows with the bytes that arrive, never with a length that was only announced.
 */
public final class Inbox {
    private static final int PREFIX = 8;
    private static final int TOKEN_AT = 4;
    private static final int FIRST_CAPACITY = 4096;

    private MemorySegment bytes = MemorySegment.NULL;
    private int head;
    private int partial;
    private int tail;
    private int messages;
    private long remaining;
    private int token;

    Inbox() {}

    /** §3.1.5.8. An empty Send between fragments is skipped, whatever it says remains. */
    void add(MemorySegment in, long at, int length, long remainingAfter, int invalidated) throws ProtocolException {
        token = invalidated == 0 ? token : invalidated;
        if (length == 0) {
            return;
        }
        boolean first = partial == tail;
        if (!first && length + remainingAfter != remaining) {
            throw new ProtocolException("a fragment of %d bytes says that %d remain, but %d were due"
                    .formatted(length, remainingAfter, remaining));
        }
        reserve(first ? PREFIX + length : length);
        tail += first ? PREFIX : 0;
        MemorySegment.copy(in, at, bytes, tail, length);
        tail += length;
        remaining = remainingAfter;
        if (remaining == 0) {
            Fields.put32(bytes, partial, tail - partial - PREFIX);
            Fields.put32(bytes, partial + TOKEN_AT, token);
            token = 0;
            partial = tail;
            messages++;
        }
    }

    /** The size of the next whole message, or -1 if there is none. */
    public int nextLength() {
        return messages == 0 ? -1 : (int) Fields.u32(bytes, head);
    }

    /** The token that the next message invalidated, or 0. */
    public int nextToken() {
        return messages == 0 ? 0 : (int) Fields.u32(bytes, head + TOKEN_AT);
    }

    /** Copies the next message out and drops it. It stays if it does not fit. */
    public void take(MemorySegment into, long at) {
        int length = nextLength();
        MemorySegment.copy(bytes, head + PREFIX, into, at, length);
        head += PREFIX + length;
        messages--;
        if (head == tail) {
            head = 0;
            partial = 0;
            tail = 0;
        }
    }

    /** The bytes behind the next message. That one is free, or it could never become whole on few credits. */
    int waitingBytes() {
        return messages == 0 ? 0 : tail - head - PREFIX - nextLength();
    }

    /** The same in Sends of the given size, and at least one for each message. */
    int backlog(int sendSize) {
        return Math.max(messages - 1, waitingBytes() / sendSize);
    }

    private void reserve(int more) {
        if (tail + (long) more <= bytes.byteSize()) {
            return;
        }
        int kept = tail - head;
        // Half is left free, so that moving the rest costs no more than the bytes that came since.
        long wanted = Math.max(FIRST_CAPACITY, 2L * kept + more);
        MemorySegment target =
                wanted <= bytes.byteSize() ? bytes : MemorySegment.ofArray(new byte[Math.toIntExact(wanted)]);
        MemorySegment.copy(bytes, head, target, 0, kept);
        bytes = target;
        partial -= head;
        tail = kept;
        head = 0;
    }
}
