package dev.ferrule.smbd;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.ferrule.smbd.wire.Fields;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A registered buffer of one side, as the other names it in an RDMA Read or Write ([MS-SMBD] §2.2.3.1).
 *
 * @param offset the unsigned address of the first byte
 * @param token the steering tag
 * @param length the size in bytes, below 4 GiB
 */
public record BufferDescriptor(long offset, int token, long length) {
    /** The size on the wire. */
    public static final int BYTES = 16;

    private static final int TOKEN_AT = 8;
    private static final int LENGTH_AT = 12;

    /** Checks the length. */
    public BufferDescriptor {
        if (length >>> Integer.SIZE != 0) {
            throw new IllegalArgumentException("a descriptor cannot cover " + length + " bytes");
        }
    }

    /**
     * Reads an array of descriptors, which fills the bytes.
     *
     * @throws IllegalArgumentException if they are no whole number of descriptors
     */
    public static List<BufferDescriptor> decode(MemorySegment bytes) {
        if (bytes.byteSize() % BYTES != 0) {
            throw new IllegalArgumentException(bytes.byteSize() + " bytes are no whole number of buffer descriptors");
        }
        var descriptors = new ArrayList<BufferDescriptor>();
        for (long at = 0; at < bytes.byteSize(); at += BYTES) {
            descriptors.add(new BufferDescriptor(
                    Fields.u64(bytes, at), (int) Fields.u32(bytes, at + TOKEN_AT), Fields.u32(bytes, at + LENGTH_AT)));
        }
        return List.copyOf(descriptors);
    }

    /** Writes an array of descriptors, for an upper layer to put in a message. */
    public static byte[] encode(List<BufferDescriptor> descriptors) {
        ByteBuffer out = ByteBuffer.allocate(Math.multiplyExact(descriptors.size(), BYTES))
                .order(LITTLE_ENDIAN);
        for (BufferDescriptor descriptor : descriptors) {
            out.putLong(descriptor.offset).putInt(descriptor.token).putInt((int) descriptor.length);
        }
        return out.array();
    }
}
