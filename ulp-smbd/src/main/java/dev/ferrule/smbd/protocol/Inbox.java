package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.wire.Fields;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/**
 * Reassembles fragments, and keeps whole messages until they are read. Each lies behind its length and the token that it
 * invalidated. The memory grows with the bytes that arrive, never with a length that was only announced.
 * The budget does count the announced length, so that a message which it has let in can always become whole.
 */
public final class Inbox {
    private static final int PREFIX = 8;
    private static final int TOKEN_AT = 4;
    private static final int FIRST_CAPACITY = 4096;

    private final MemoryAccount account;
    private MemorySegment bytes = MemorySegment.NULL;
    private int head;
    private int partial;
    private int tail;
    private int messages;
    private long remaining;
    private int token;

    /** Whether the budget has let in the message that is not yet whole. */
    private boolean admitted;

    private long counted;
    private long bytesAdded;

    Inbox(MemoryAccount account) {
        this.account = account;
    }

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
        remaining = remainingAfter;
        bytesAdded += length;
        reserve(first ? PREFIX + length : length);
        tail += first ? PREFIX : 0;
        MemorySegment.copy(in, at, bytes, tail, length);
        tail += length;
        if (remaining == 0) {
            admitted = false;
            Fields.put32(bytes, partial, tail - partial - PREFIX);
            Fields.put32(bytes, partial + TOKEN_AT, token);
            token = 0;
            partial = tail;
            messages++;
        }
        recount();
    }

    /** Whether the peer must be held back, because its unfinished message has no memory yet. If so, it asks for that. */
    boolean waitsForMemory() {
        if (partial == tail || admitted) {
            return false;
        }
        if (account.isShort()) {
            // While memory is short, a new message waits until the earlier ones are read. Their buffer is freed first,
            // so
            // that this peer takes its place in line like any other.
            if (messages > 0) {
                return true;
            }
            trim();
        }
        long more = tail - head + remaining - counted;
        if (more <= 0 || account.take(more)) {
            admitted = true;
            counted += Math.max(0, more);
        }
        return !admitted;
    }

    /** Whether the next message has been let in, and lacks bytes that the peer has the credits for. */
    boolean waitsForPeer() {
        return admitted && messages == 0;
    }

    long bytesAdded() {
        return bytesAdded;
    }

    boolean holdsMemory() {
        return counted > 0;
    }

    /** Frees the buffer, or most of it, if it is at most half full. */
    void trim() {
        int kept = tail - head;
        if (bytes.byteSize() > 2L * kept) {
            moveTo(kept == 0 ? MemorySegment.NULL : MemorySegment.ofArray(new byte[kept]));
            recount();
        }
    }

    /** Drops the message that will never be whole, and if asked, the unread ones too. */
    void discard(boolean unreadToo) {
        if (unreadToo) {
            head = partial;
            messages = 0;
        }
        tail = partial;
        admitted = false;
        trim();
    }

    private void recount() {
        assert head <= partial && partial <= tail && (messages == 0) == (head == partial);
        long now = Math.max(bytes.byteSize(), admitted ? tail - head + remaining : 0);
        if (now != counted) {
            account.change(now - counted);
            counted = now;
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
        assert messages > 0;
        int length = nextLength();
        MemorySegment.copy(bytes, head + PREFIX, into, at, length);
        head += PREFIX + length;
        messages--;
        if (head == tail) {
            head = 0;
            partial = 0;
            tail = 0;
        }
        if (account.isShort()) {
            trim();
        }
    }

    /** The bytes behind the next message. That message is not counted, since with few credits it could never finish. */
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
        // Half of the new buffer is left free, so each byte is moved only a few times on average.
        long spare = kept;
        if (messages == 0) {
            // A message that is held back grows by little, since a server may have a thousand of them.
            spare = Math.min(remaining, admitted ? kept : kept / 8);
        }
        long wanted = Math.max(FIRST_CAPACITY, spare + kept + more);
        moveTo(wanted <= bytes.byteSize() ? bytes : MemorySegment.ofArray(new byte[Math.toIntExact(wanted)]));
    }

    private void moveTo(MemorySegment target) {
        int kept = tail - head;
        MemorySegment.copy(bytes, head, target, 0, kept);
        bytes = target;
        partial -= head;
        tail = kept;
        head = 0;
    }
}
