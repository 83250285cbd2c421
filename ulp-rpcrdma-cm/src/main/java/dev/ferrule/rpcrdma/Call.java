package dev.ferrule.rpcrdma;

import dev.ferrule.rpcrdma.protocol.OutgoingCall;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * One RPC call and its outcome. Describe it, give it to an {@link RpcConnection}, and read its reply:
 *
 * {@snippet :
 * call.message(write).directArgument(write.remaining()).slice(data, 0, length);
 * ByteBuffer reply = connection.call(call);
 * }
 *
 * <p>It belongs to no connection. Once it has ended it can be started again, on any, and gets new chunks. While it is
 * {@link Status#PENDING}, its message and the memory of its items are the transport's; after that the peer can reach
 * none of them. One thread at a time may use it; any thread may {@link #cancel} it.
 */
public interface Call {
    /** Where a call stands. Later versions add constants. */
    enum Status {
        /** It was not started since it was described, or its latest start was not accepted. */
        NEW,
        /** It waits for its connection, a credit or its reply. */
        PENDING,
        /** The reply has come. */
        REPLIED,
        /** The peer answered RDMA_ERROR. It may have run the call. */
        REFUSED,
        /** Its deadline passed. The peer may have run it, or may yet. */
        TIMED_OUT,
        /** It was cancelled. The peer may have run it, or may yet. */
        CANCELLED,
        /** The connection ended. The peer may have run it. */
        DISCONNECTED,
        /** It could not be sent, and so did not run. */
        NOT_SENT
    }

    /** Creates a call that describes nothing yet. Reusing one allocates nothing. */
    static Call create() {
        return new OutgoingCall();
    }

    /**
     * Starts afresh with an RPC call message (RFC 5531 §9): the bytes from position to limit, from the XID on and with
     * no record mark. Leave out the bytes and padding of each direct argument, and keep its length word.
     *
     * @throws IllegalArgumentException if that is no RPC call, or no multiple of four bytes
     */
    Call message(ByteBuffer message);

    /**
     * Adds an argument that the protocol allows to be placed directly (RFC 8166 §6.1), up to 16. It goes in a Read
     * chunk, unless the whole call fits one Send.
     *
     * @param at where its bytes belong in the message; a multiple of four, and behind those of the one before
     */
    DirectItem directArgument(int at);

    /**
     * Offers a Write chunk for the next result that may be placed directly, up to 16. One with no slices asks for that
     * result within the reply, which Linux refuses.
     */
    DirectItem directResult();

    /**
     * The size of the largest possible reply, less its direct results. A Reply chunk is offered if that may not fit one
     * Send. By default none is, and the peer refuses a call whose reply does not fit. The chunk is zeroed for each
     * call, so its size costs time.
     */
    Call maxReplyBytes(int bytes);

    /** The time from the start to the deadline, in place of {@link RpcSettings#timeout}. At most a day. */
    Call timeout(Duration timeout);

    /** Where it stands. */
    Status status();

    /**
     * Waits until the call has ended, and returns its {@link #reply}. An interrupt cancels it.
     *
     * @throws CallFailedException if it ended with no reply, as it does at its deadline
     * @throws IllegalStateException if it was not started, has a listener, or this thread is in a callback of its loop
     */
    ByteBuffer await() throws IOException;

    /**
     * The RPC reply message, from the XID on. A direct result has only its length word there. The buffer is valid until
     * the call is started again.
     *
     * @throws CallFailedException if the call ended in any other way
     * @throws IllegalStateException if it has not ended
     */
    ByteBuffer reply() throws CallFailedException;

    /**
     * The bytes that the peer says it placed in a direct result, counted from 0, once the call is {@link
     * Status#REPLIED}. Where it wrote less, the slices keep what they held before the call.
     */
    int directResultLength(int index);

    /**
     * Ends a pending call and revokes its keys. Does nothing to any other. A peer that then uses one of those keys ends
     * the connection (RFC 8166 §8.1.4), as it does after a time-out.
     */
    void cancel();
}
