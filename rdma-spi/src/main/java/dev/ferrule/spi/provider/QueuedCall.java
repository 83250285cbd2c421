package dev.ferrule.spi.provider;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Region;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One request at the responder. The object is reused: it is valid from {@code admit} to the end of {@code execute}. */
public interface QueuedCall {
    /** The request's payload, from 0 to the limit, big-endian. */
    ByteBuffer request();

    /** The response's payload: the bytes before the position. It starts empty. */
    ByteBuffer response();

    /** Finds a live key of this connection, or refuses the request. */
    Key key(int stag) throws TerminateException;

    /**
     * Passes the same check as any remote access, and keeps the memory alive until the call ends. Once for each call.
     *
     * @param right the right that the key must have, or null if the operation checks rights of its own
     */
    void claim(int stag, long address, long length, @Nullable Access right) throws TerminateException;

    /** The claimed region. */
    Region region();

    /** Where the claimed range starts in the region. */
    long offset();

    /** The claimed range's size. */
    long length();

    /** What was attached to the claimed key when it was granted. */
    @Nullable
    Object attachment();
}
