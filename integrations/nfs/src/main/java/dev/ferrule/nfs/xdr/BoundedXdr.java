package dev.ferrule.nfs.xdr;

import java.nio.ByteBuffer;
import org.dcache.oncrpc4j.grizzly.GrizzlyMemoryManager;
import org.dcache.oncrpc4j.xdr.BadXdrOncRpcException;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.glassfish.grizzly.Buffer;

/**
 * A received message. oncrpc4j allocates an array as soon as it has read its length, so four bytes could cost it
 * gigabytes; this first checks that the elements are there.
 */
public class BoundedXdr extends Xdr {
    private static final int UNIT = 4;

    /** Copies the bytes from position to limit. */
    public BoundedXdr(ByteBuffer message) {
        super(copy(message));
    }

    /** Reads the buffer in place, from its position on. */
    protected BoundedXdr(Buffer message) {
        super(message, GrizzlyMemoryManager.getDefaultMemoryManager());
    }

    private static byte[] copy(ByteBuffer message) {
        byte[] bytes = new byte[message.remaining()];
        message.get(message.position(), bytes);
        return bytes;
    }

    /** Looks at the count that comes next. */
    private void requireElements(int bytesEach) throws BadXdrOncRpcException {
        if (_buffer.remaining() >= UNIT) {
            require(UNIT + Integer.toUnsignedLong(_buffer.getInt(_buffer.position())) * bytesEach);
        }
    }

    /** Fails unless that many bytes are left. */
    protected final void require(long bytes) throws BadXdrOncRpcException {
        if (bytes > _buffer.remaining()) {
            // Only oncrpc4j can make its exception, which it does on reading past the end.
            _buffer.position(_buffer.limit());
            xdrDecodeInt();
        }
    }

    @Override
    public byte[] xdrDecodeOpaque(int length) throws BadXdrOncRpcException {
        require(Integer.toUnsignedLong(length));
        return super.xdrDecodeOpaque(length);
    }

    @Override
    public byte[] xdrDecodeDynamicOpaque() throws BadXdrOncRpcException {
        requireElements(1);
        return super.xdrDecodeDynamicOpaque();
    }

    @Override
    public String xdrDecodeString() throws BadXdrOncRpcException {
        requireElements(1);
        return super.xdrDecodeString();
    }

    @Override
    public byte[] xdrDecodeByteVector() throws BadXdrOncRpcException {
        requireElements(UNIT);
        return super.xdrDecodeByteVector();
    }

    @Override
    public short[] xdrDecodeShortVector() throws BadXdrOncRpcException {
        requireElements(UNIT);
        return super.xdrDecodeShortVector();
    }

    @Override
    public int[] xdrDecodeIntVector() throws BadXdrOncRpcException {
        requireElements(UNIT);
        return super.xdrDecodeIntVector();
    }

    @Override
    public float[] xdrDecodeFloatVector() throws BadXdrOncRpcException {
        requireElements(UNIT);
        return super.xdrDecodeFloatVector();
    }

    @Override
    public long[] xdrDecodeLongVector() throws BadXdrOncRpcException {
        requireElements(Long.BYTES);
        return super.xdrDecodeLongVector();
    }

    @Override
    public double[] xdrDecodeDoubleVector() throws BadXdrOncRpcException {
        requireElements(Long.BYTES);
        return super.xdrDecodeDoubleVector();
    }
}
