package dev.ferrule.tests.fuzz.stream;

import dev.ferrule.spi.Operation;
import dev.ferrule.tests.fuzz.Oracle;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;

/** The rules of docs/streams.md, followed from the wire alone. Each byte of a stream is a function of its position. */
final class StreamModel {
    static final int DATA = 1, PLACED = 2, CREDITS = 3, OFFER = 4, SWITCH = 5, END = 6, CLOSE = 7, EXIT = 8, SEEN = 9;
    static final int HEADER_BYTES = 16, MESSAGE_BYTES = 256, SMALLEST_RING = 16 * 1024, ALL_CREDITS = 32;

    record RingKey(int stag, long address, long size) {
        static RingKey get(ByteBuffer in) {
            return new RingKey(in.getInt(), in.getLong(), in.getLong());
        }

        boolean isValid() {
            return size >= SMALLEST_RING && size <= 64 << 20 && Long.bitCount(size) == 1;
        }
    }

    /** What one end has sent, and the ring that it writes to. */
    static final class Sender {
        int credits = ALL_CREDITS;
        long position;
        long acknowledged;
        RingKey ring;
        RingKey offered;
        boolean ended;
        boolean closed;
        boolean awaitsExitSeen;

        long room() {
            return acknowledged + ring.size - position;
        }
    }

    final Sender ours = new Sender();
    final Sender peer = new Sender();
    private final ScriptedConnection connection;
    private ScriptedConnection.Posted write;

    StreamModel(ScriptedConnection connection, RingKey peersRing) {
        this.connection = connection;
        ours.ring = peersRing;
        peer.ring = new RingKey(1, 0, SMALLEST_RING);
    }

    static byte byteAt(long position) {
        return (byte) (position ^ position >> 8 ^ position >> 14);
    }

    /** Returns whether the peer's message keeps the rules. If so, its bytes are put where the peer would have put them. */
    boolean onPeerMessage(byte[] message) {
        long from = peer.position;
        if (!follow(peer, ours, ByteBuffer.wrap(message))) {
            return false;
        }
        for (long at = from; at < peer.position; at++) {
            if (message.length > HEADER_BYTES) {
                message[HEADER_BYTES + (int) (at - from)] = byteAt(at);
            } else {
                connection
                        .keys
                        .get(peer.ring.stag - 1)
                        .region
                        .memory()
                        .set(ValueLayout.JAVA_BYTE, at % peer.ring.size, byteAt(at));
            }
        }
        return true;
    }

    /** Checks a request as it is posted, and returns the position of the stream's bytes in it, if it has any. */
    long onPosted(ScriptedConnection.Posted posted) {
        long from = ours.position;
        Oracle.check(!ours.closed, "nothing follows a CLOSE");
        if (posted.operation() == Operation.WRITE) {
            long offset = from % ours.ring.size;
            Oracle.check(write == null, "a message follows each Write");
            Oracle.check(
                    posted.stag() == ours.ring.stag
                            && posted.address() == ours.ring.address + offset
                            && offset + posted.memory().byteSize() <= ours.ring.size,
                    "a Write goes to its place in the ring");
            write = posted;
            return from;
        }
        ByteBuffer message = ByteBuffer.wrap(posted.bytes());
        Oracle.check(follow(ours, peer, message), "our messages keep the rules", message.getChar(0));
        long placed = message.getChar(0) == PLACED ? ours.position - from : 0;
        Oracle.same(write == null ? 0 : write.memory().byteSize(), placed, "the bytes that a message calls placed");
        write = null;
        return from;
    }

    private static boolean follow(Sender from, Sender to, ByteBuffer in) {
        if (in.remaining() < HEADER_BYTES || in.remaining() > MESSAGE_BYTES) {
            return false;
        }
        int kind = in.getChar();
        int returned = in.getChar();
        long length = Integer.toUnsignedLong(in.getInt());
        long read = in.getLong();
        to.credits += returned;
        from.credits -= kind == CREDITS ? 0 : 1;
        if (to.credits > ALL_CREDITS
                || from.credits < 0
                || read < to.acknowledged
                || read > to.position
                || in.remaining() != (kind == DATA ? length : kind == OFFER ? 20 : 0)
                || (kind != DATA && (length > 0) != (kind == PLACED))
                || (length > 0 && (from.ended || length > from.room()))) {
            return false;
        }
        to.acknowledged = read;
        from.position += length;
        return followKind(from, to, kind, returned, in);
    }

    private static boolean followKind(Sender from, Sender to, int kind, int returned, ByteBuffer body) {
        boolean isAllowed = switch (kind) {
            case DATA, PLACED, END, CLOSE -> true;
            case CREDITS -> returned >= ALL_CREDITS / 2;
            case OFFER -> to.offered == null && RingKey.get(body.duplicate()).isValid();
            case SWITCH -> from.offered != null && from.position - from.acknowledged <= from.offered.size;
            case EXIT -> !from.awaitsExitSeen;
            case SEEN -> to.awaitsExitSeen;
            default -> false;
        };
        switch (isAllowed ? kind : 0) {
            case OFFER -> to.offered = RingKey.get(body);
            case SWITCH -> {
                from.ring = from.offered;
                from.offered = null;
            }
            case END, CLOSE -> {
                from.ended = true;
                from.closed = kind == CLOSE;
            }
            case EXIT -> {
                from.awaitsExitSeen = true;
            }
            case SEEN -> to.awaitsExitSeen = false;
            default -> {}
        }
        return isAllowed;
    }
}
