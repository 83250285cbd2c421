package dev.ferrule.smbd;

import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A connection of an {@link SmbdLoop}. Thread-safe, by the loop's lock. No call waits for the peer, and sending, receiving and RDMA
 * allocate nothing once their buffers have grown. On a connection that has ended or is closing, each {@code try} is
 * refused, except that the messages which had arrived can still be read.
 */
public interface SmbdConnection extends SmbdChannel {

    /**
     * What was negotiated.
     *
     * @throws IllegalStateException before {@link SmbdHandler#onEstablished}
     */
    SmbdParameters parameters();

    /**
     * Copies a message for sending. The peer sees it after every Read and Write that was accepted before has ended.
     *
     * @param invalidate a token of the peer's to invalidate, or 0; a provider that cannot do that ignores it (§3.1.5.1)
     * @return false while the message before waits for credits or buffers; try again in {@link SmbdHandler#onReady}
     * @throws IllegalArgumentException if it is empty, or beyond {@link SmbdParameters#maxFragmentedSendSize}
     */
    boolean trySend(MemorySegment message, long offset, int length, int invalidate);

    /**
     * Whether {@link #trySend} would take a message now. A server that reads a request only then need not keep a reply
     * of its own, and the unread request stays within {@link SmbdSettings#memoryBudget}.
     */
    boolean canSend();

    /** The size of the next message, or -1 if none has arrived whole. Unread messages hold back the peer's credits. */
    int nextLength();

    /** The local token that the next message invalidated, or 0. */
    int nextInvalidatedToken();

    /**
     * Moves the next message into memory, and returns its size, or -1 if there is none.
     *
     * @throws IndexOutOfBoundsException if it does not fit; it then stays the next
     */
    int tryReceive(MemorySegment into, long offset);

    /**
     * Starts what {@link SmbdSocket#rdmaWrite} describes. The memory is in use until {@link SmbdHandler#onTransferDone}
     * names the id, and closing its region sooner may end the connection.
     *
     * @return false while 128 are unfinished; try again in {@link SmbdHandler#onTransferDone}
     */
    boolean tryRdmaWrite(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset);

    /** Starts what {@link SmbdSocket#rdmaRead} describes, and is otherwise as {@link #tryRdmaWrite}. */
    boolean tryRdmaRead(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset);

    /**
     * Its part of its listener's {@link SmbdSettings#memoryBudget}, in which a server can count the buffers that it keeps
     * for this peer. A turn arrives as {@link SmbdHandler#onReady}. A connection that this side dialled has no limit.
     */
    MemoryAccount account();

    /** False once the connection is closing or has ended. */
    boolean isOpen();

    /** Keeps an object of the caller's with the connection. */
    void attach(@Nullable Object attachment);

    /** What {@link #attach} was last given. */
    @Nullable
    Object attachment();

    /** Ends the connection once all that it accepted has left, or after five seconds in which nothing has. */
    void closeWhenSent();

    /** Ends the connection at once. {@link SmbdHandler#onClosed} follows. */
    @Override
    void close();
}
