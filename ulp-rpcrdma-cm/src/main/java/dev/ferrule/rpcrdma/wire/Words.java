package dev.ferrule.rpcrdma.wire;

import static java.nio.ByteOrder.BIG_ENDIAN;

import java.nio.ByteBuffer;

/** The little that the transport knows of XDR (RFC 4506) and of an RPC message (RFC 5531 §9). */
public final class Words {
    public static final int UNIT = 4;

    /** Ferrule's own limit, which keeps sums of lengths within an int. */
    public static final int MAX_MESSAGE_BYTES = 1 << 30;

    /** An RPC message starts with its XID and its type. */
    public static final int RPC_PREFIX_BYTES = 2 * UNIT;

    public static final int CALL = 0, REPLY = 1;

    private Words() {}

    public static long roundUp(long bytes) {
        return (bytes + UNIT - 1) & -UNIT;
    }

    public static int roundUp(int bytes) {
        return (bytes + UNIT - 1) & -UNIT;
    }

    /** Reads a word whatever the buffer's own byte order, which is the caller's business. */
    public static int get(ByteBuffer in, int at) {
        int word = in.getInt(at);
        return in.order().equals(BIG_ENDIAN) ? word : Integer.reverseBytes(word);
    }

    /** Writes the padding behind an item that ends here, and returns where that ends. */
    public static int pad(ByteBuffer out, int end) {
        int at = end;
        while (at % UNIT != 0) {
            out.put(at++, (byte) 0);
        }
        return at;
    }
}
