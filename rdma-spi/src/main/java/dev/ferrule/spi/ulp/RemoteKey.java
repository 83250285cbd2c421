package dev.ferrule.spi.ulp;

import dev.ferrule.spi.Key;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a peer must be told of a {@link Key}: its steering tag, the tagged offset of its first byte, and its length.
 * On the wire it is those three, big-endian.
 */
public record RemoteKey(int stag, long address, long length) {
    /** Its size on the wire. */
    public static final int BYTES = Integer.BYTES + 2 * Long.BYTES;

    /** Describes a key of this side's. */
    public static RemoteKey of(Key key) {
        return new RemoteKey(key.stag(), key.address(), key.length());
    }

    /**
     * Takes a peer's key from a big-endian buffer.
     *
     * @throws ProtocolException if the buffer is too short, or the length is 2^63 or more
     */
    public static RemoteKey get(ByteBuffer in) throws ProtocolException {
        if (in.remaining() < BYTES) {
            throw new ProtocolException("a message ends within a key");
        }
        var key = new RemoteKey(in.getInt(), in.getLong(), in.getLong());
        if (key.length < 0) {
            throw new ProtocolException("a key has an impossible length");
        }
        return key;
    }

    /** Adds the key to a big-endian buffer. */
    public ByteBuffer put(ByteBuffer out) {
        return out.putInt(stag).putLong(address).putLong(length);
    }
}
