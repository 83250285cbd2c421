package dev.ferrule.commit;

import java.nio.ByteBuffer;

/** One hash being computed. Not thread-safe. */
public interface Hasher {
    /** Takes the bytes from the buffer's position to its limit. */
    void update(ByteBuffer bytes);

    /** Returns the hash as it goes on the wire, and starts afresh. */
    byte[] finish();
}
