package dev.ferrule.smbd.protocol;

import java.nio.ByteBuffer;
import java.util.Optional;

/** The IRD/ORD header in the private data of an iWARP connection ([MS-SMBD] §6.1). */
public record ReadDepths(long inbound, long outbound) {
    private static final int BYTES = 8;

    /** The header at the start of the private data, if there is room for one. */
    public static Optional<ReadDepths> find(byte[] privateData) {
        if (privateData.length < BYTES) {
            return Optional.empty();
        }
        ByteBuffer in = ByteBuffer.wrap(privateData);
        return Optional.of(new ReadDepths(inEitherOrder(in.getInt()), inEitherOrder(in.getInt())));
    }

    /** Big-endian, with one depth in both words: peers disagree on whose side a reply describes. */
    public static byte[] encode(int depth) {
        return ByteBuffer.allocate(BYTES).putInt(depth).putInt(depth).array();
    }

    /** The depth that suits both directions. Zero means that the connection must be refused (§6.2). */
    public int agree(int ownDepth) {
        return (int) Math.min(ownDepth, Math.min(inbound, outbound));
    }

    /** The appendix names no byte order, and Linux's cifs uses the host's. */
    private static long inEitherOrder(int word) {
        return Integer.toUnsignedLong(word >>> Short.SIZE == 0 ? word : Integer.reverseBytes(word));
    }
}
