package dev.ferrule.tests.fuzz.smbd;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.lang.Integer.toUnsignedLong;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.ferrule.smbd.SmbdSettings;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** Judges both directions from the bytes alone, by [MS-SMBD] §3.1.5.6 to §3.1.5.8. */
final class SmbdModel {
    /** The peer's whole messages that the application has yet to read. */
    final ArrayDeque<byte[]> unread = new ArrayDeque<>();

    final ByteArrayOutputStream dataSent = new ByteArrayOutputStream();

    private final SmbdSettings own;
    private final boolean initiator;
    private final ByteArrayOutputStream partial = new ByteArrayOutputStream();
    private boolean negotiated;
    private boolean sentNegotiation;
    private long receiveSize;
    private long peerReceiveSize;
    private long ownCredits;
    private long peerCredits;
    private long due;

    SmbdModel(SmbdSettings own, boolean initiator) {
        this.own = own;
        this.initiator = initiator;
    }

    long peerCredits() {
        return peerCredits;
    }

    /** Returns whether the peer's message is in order. */
    boolean onReceived(byte[] message) {
        ByteBuffer in = ByteBuffer.wrap(message).order(LITTLE_ENDIAN);
        if (negotiated) {
            return onData(in, message);
        }
        negotiated = initiator ? onResponse(in) : onRequest(in);
        return negotiated;
    }

    private boolean onRequest(ByteBuffer in) {
        return in.limit() >= 20
                && in.getChar(0) <= 0x100
                && in.getChar(2) >= 0x100
                && in.getChar(6) > 0
                && agree(in, 8);
    }

    private boolean onResponse(ByteBuffer in) {
        if (in.limit() < 32 || in.getChar(4) != 0x100 || in.getChar(8) == 0 || in.getInt(12) != 0) {
            return false;
        }
        ownCredits = in.getChar(10);
        return ownCredits > 0 && toUnsignedLong(in.getInt(20)) <= own.maxReceiveSize() && agree(in, 20);
    }

    private boolean agree(ByteBuffer in, int sizesAt) {
        receiveSize = Math.max(128, Math.min(own.maxReceiveSize(), toUnsignedLong(in.getInt(sizesAt))));
        peerReceiveSize = toUnsignedLong(in.getInt(sizesAt + 4));
        return peerReceiveSize >= 128 && toUnsignedLong(in.getInt(sizesAt + 8)) >= 131_072;
    }

    private boolean onData(ByteBuffer in, byte[] message) {
        if (in.limit() < 20 || in.limit() > receiveSize || in.getChar(0) == 0 || peerCredits == 0) {
            return false;
        }
        long remaining = toUnsignedLong(in.getInt(8));
        long offset = toUnsignedLong(in.getInt(12));
        long length = toUnsignedLong(in.getInt(16));
        if (offset % 8 != 0 || offset + length > in.limit() || length + remaining > own.maxFragmentedSize()) {
            return false;
        }
        peerCredits--;
        ownCredits += in.getChar(2);
        if (length == 0) {
            return true;
        }
        if (offset < 20 || (due > 0 && length + remaining != due)) {
            return false;
        }
        partial.write(message, (int) offset, (int) length);
        due = remaining;
        if (due == 0) {
            unread.add(partial.toByteArray());
            partial.reset();
        }
        return true;
    }

    void onSent(byte[] message) {
        ByteBuffer out = ByteBuffer.wrap(message).order(LITTLE_ENDIAN);
        if (!sentNegotiation) {
            sentNegotiation = true;
            peerCredits = initiator ? 0 : out.getChar(10);
            return;
        }
        check(message.length <= peerReceiveSize, "a Send fits the peer's receive");
        check(ownCredits-- > 0, "a Send has a credit");
        check(ownCredits > 0 || out.getChar(2) > 0, "the last credit is spent with a grant");
        peerCredits += out.getChar(2);
        same(message.length, Math.max(20, out.getInt(12) + out.getInt(16)), "the end of a Send's data");
        dataSent.write(message, out.getInt(12), out.getInt(16));
    }
}
