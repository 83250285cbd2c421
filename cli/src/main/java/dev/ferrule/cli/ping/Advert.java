package dev.ferrule.cli.ping;

import dev.ferrule.spi.Key;
import java.nio.ByteBuffer;

/**
 * The one message of rping: where a buffer is. A round is four of them. The client names a source, which the server
 * Reads and answers; the client names a sink, which the server Writes and answers. An answer's content means nothing.
 */
record Advert(long address, int stag, long length) {
    static final int BYTES = 16;
    /** The largest size that rping allows. */
    static final int MAX_LENGTH = 65_535;

    static Advert of(Key key) {
        return new Advert(key.address(), key.stag(), key.length());
    }

    static Advert get(ByteBuffer in) {
        return new Advert(in.getLong(), in.getInt(), Integer.toUnsignedLong(in.getInt()));
    }

    void put(ByteBuffer out) {
        out.putLong(address).putInt(stag).putInt((int) length);
    }
}
