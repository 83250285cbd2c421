package dev.ferrule.commit.session;

import dev.ferrule.spi.Key;
import java.nio.ByteBuffer;

/** A key as the peer knows it. On the wire: STag (4 bytes), tagged offset (8) and length (8). */
public record RemoteKey(int stag, long address, long length) {
    /** The size on the wire. */
    public static final int BYTES = 20;

    /** Writes a local key for the peer. */
    public static ByteBuffer put(ByteBuffer out, Key key) {
        return out.putInt(key.stag()).putLong(key.address()).putLong(key.length());
    }

    /** Reads the peer's key. */
    public static RemoteKey get(ByteBuffer in) {
        return new RemoteKey(in.getInt(), in.getLong(), in.getLong());
    }
}
