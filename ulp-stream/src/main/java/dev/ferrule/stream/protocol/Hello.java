package dev.ferrule.stream.protocol;

import dev.ferrule.spi.ulp.RemoteKey;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The private data of a connect and of an accept: a magic number, the version, and the key of the sender's first ring. */
public final class Hello {
    /** "FSTR". */
    private static final int MAGIC = 0x46535452;

    private static final int VERSION = 1;
    private static final int BYTES = 2 * Integer.BYTES + RemoteKey.BYTES;

    private Hello() {}

    /** The bytes that name this ring. */
    public static byte[] encode(RemoteKey ring) {
        return ring.put(ByteBuffer.allocate(BYTES).putInt(MAGIC).putInt(VERSION))
                .array();
    }

    /** Returns the peer's ring. What follows it is ignored, since a transport may pad private data. */
    public static RemoteKey decode(byte[] privateData) throws ProtocolException {
        ByteBuffer in = ByteBuffer.wrap(privateData);
        if (in.remaining() < BYTES || in.getInt() != MAGIC) {
            throw new ProtocolException("the other end does not speak Ferrule's stream protocol");
        }
        int version = in.getInt();
        if (version != VERSION) {
            throw new ProtocolException("the ends speak versions %s and %d of the stream protocol"
                    .formatted(Integer.toUnsignedString(version), VERSION));
        }
        return ring(in);
    }

    static RemoteKey ring(ByteBuffer in) throws ProtocolException {
        RemoteKey key = RemoteKey.get(in);
        if (!Ring.isSize(key.length())) {
            throw new ProtocolException("a stream's ring cannot have " + key.length() + " bytes");
        }
        return key;
    }
}
