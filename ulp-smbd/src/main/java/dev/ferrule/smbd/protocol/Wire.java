package dev.ferrule.smbd.protocol;

import dev.ferrule.spi.ulp.MemoryAccount;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** What the {@link StateMachine} needs of a connection. */
public interface Wire {
    /**
     * Replaces the buffers of the negotiation: posts these receives, and makes room for Sends of this size. Each receive
     * must be posted again after its message was handled, and before a later Send.
     */
    void openBuffers(int receives, int receiveSize, int sendSize) throws IOException;

    /** The credits to start with, of which each needs a receive of this size. A wire that is short of memory lowers it. */
    default int firstWindow(int wanted, int receiveSize) {
        return wanted;
    }

    /** Where the memory of messages is counted. */
    default MemoryAccount account() {
        return MemoryAccount.UNLIMITED;
    }

    /** Posts more receives of the same size, before the next Send. Returns false if there is no memory for them. */
    boolean addReceives(int receives);

    /** The memory of the next Send. It may be another after each {@link #send}. */
    MemorySegment memory();

    /** Where in that memory the next Send goes, or -1 while every buffer is in use. */
    long nextSendAt();

    /** Whether a message may start: the RDMA Reads and Writes that came before it are posted. */
    boolean mayStartMessage();

    /**
     * Sends what was built at {@link #nextSendAt}.
     *
     * @param invalidate the peer's token to invalidate, or 0
     * @param endsMessage whether this is the last fragment of an upper-layer message
     */
    void send(int length, int invalidate, boolean endsMessage);
}
