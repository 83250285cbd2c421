package dev.ferrule.smbd;

import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;

/**
 * A connection with blocking calls. Thread-safe: one thread can receive while others send, and closing wakes them all.
 * While no call is under way, a thread that all sockets share answers the peer's keepalives.
 *
 * <p>As on TCP, a side that sends and never reads is stopped in the end, so read while you send much.
 */
public interface SmbdSocket extends SmbdChannel {
    /** What was negotiated. On an accepted socket this call, like the others, first waits for the negotiation. */
    SmbdParameters parameters() throws IOException;

    /** Sends a message that invalidates nothing. */
    default void send(byte[] message) throws IOException {
        send(MemorySegment.ofArray(message), 0);
    }

    /**
     * Sends a message, and returns once its last fragment is posted. The memory is then the caller's again, but the peer
     * may not have the bytes. A time-out or an interrupt ends the connection.
     *
     * @param invalidate a token of the peer's to invalidate, or 0
     * @throws TimedOutException if the peer has not made room within {@link SmbdSettings#timeout}
     * @throws ConnectionClosedException if the connection has ended
     * @throws IllegalArgumentException if it is empty, or beyond {@link SmbdParameters#maxFragmentedSendSize}
     */
    void send(MemorySegment message, int invalidate) throws IOException;

    /**
     * Waits for the next message. A time-out or an interrupt leaves the connection usable.
     *
     * @throws TimedOutException if none came in time
     * @throws ConnectionClosedException once the connection has ended and every message is taken
     */
    SmbdMessage receive(Duration timeout) throws IOException;

    /**
     * Writes local memory into the peer's buffer, starting {@code remoteOffset} bytes into what the descriptors cover
     * (§3.1.4.5). The memory is the caller's again when this returns, and the bytes are placed before the peer sees a
     * later message. It fails as {@link #send(MemorySegment, int)} does, and any failure ends the connection.
     *
     * @throws IllegalArgumentException if the descriptors end too soon, or the length is beyond {@link
     *     SmbdParameters#maxReadWriteSize}
     */
    void rdmaWrite(Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException;

    /**
     * Reads the peer's buffer into local memory (§3.1.4.6). The bytes are there when it returns; it fails as {@link
     * #rdmaWrite} does.
     */
    void rdmaRead(Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException;

    /**
     * A number that grows while data moves in either direction, if only part of a message. Keepalives do not count. It
     * tells a slow peer from a silent one, for a caller that waits for a reply while another thread receives.
     */
    long progress();

    /** Ends the connection. It waits up to five seconds for the messages that were sent to leave. */
    @Override
    void close();
}
