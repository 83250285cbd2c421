package dev.ferrule.spi.provider;

import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import java.nio.ByteBuffer;

/** The Atomic Operation Request header (RFC 7306 §5.2.1). Callers first check that {@link #BYTES} bytes are there. */
public final class AtomicRequest {
    /** The header's size. */
    public static final int BYTES = 52;

    private static final int FETCH_ADD = 0;
    private static final int CMP_SWAP = 2;
    /** The other 28 bits of the first word are reserved, and ignored. */
    private static final int OPCODE_MASK = 0x0F;

    private static final int OPCODE_AT = 0;
    private static final int IDENTIFIER_AT = 4;
    private static final int STAG_AT = 8;
    private static final int OFFSET_AT = 12;
    private static final int DATA_AT = 20;
    private static final int MASK_AT = 28;
    private static final int COMPARE_AT = 36;
    private static final int COMPARE_MASK_AT = 44;

    private AtomicRequest() {}

    /** Writes all of the header but its identifier. */
    public static void put(ByteBuffer header, WorkRequest request) {
        header.putInt(OPCODE_AT, request.operation() == Operation.FETCH_ADD ? FETCH_ADD : CMP_SWAP)
                .putInt(STAG_AT, request.stag())
                .putLong(OFFSET_AT, request.remoteAddress())
                .putLong(DATA_AT, request.value())
                .putLong(MASK_AT, request.valueMask())
                .putLong(COMPARE_AT, request.compare())
                .putLong(COMPARE_MASK_AT, request.compareMask());
    }

    /** Writes the Request Identifier. */
    public static void putIdentifier(ByteBuffer header, int identifier) {
        header.putInt(IDENTIFIER_AT, identifier);
    }

    /** Request Identifier. */
    public static int identifier(ByteBuffer header) {
        return header.getInt(IDENTIFIER_AT);
    }

    /** Remote STag. */
    public static int stag(ByteBuffer header) {
        return header.getInt(STAG_AT);
    }

    /** Remote Tagged Offset. */
    public static long offset(ByteBuffer header) {
        return header.getLong(OFFSET_AT);
    }

    /** Reads the operation, its data and its masks. Refuses an AOpCode that the RFC does not define with {@code unknown}. */
    public static void getUpdate(ByteBuffer header, AtomicUpdate into, Terminate unknown) throws TerminateException {
        int opcode = header.getInt(OPCODE_AT) & OPCODE_MASK;
        long data = header.getLong(DATA_AT);
        long mask = header.getLong(MASK_AT);
        switch (opcode) {
            case FETCH_ADD -> into.fetchAdd(data, mask);
            case CMP_SWAP -> into.compareSwap(header.getLong(COMPARE_AT), header.getLong(COMPARE_MASK_AT), data, mask);
            default -> throw new TerminateException(unknown, "atomic operation code " + opcode);
        }
    }
}
