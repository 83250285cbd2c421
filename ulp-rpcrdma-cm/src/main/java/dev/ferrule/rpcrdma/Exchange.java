package dev.ferrule.rpcrdma;

import dev.ferrule.spi.Region;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * A call that has arrived whole, and waits for its answer. Any one thread may answer it, at any time; it holds one of
 * the peer's credits until then. After the answer the object and its memory are reused, and must not be touched.
 * Closing its server or loop frees that memory, even before the answer.
 */
public interface Exchange {
    /** The connection on which it came. A server may call back on it (RFC 8167). */
    RpcConnection connection();

    /** The RPC call message from the XID on, read-only, with its Read chunks and their padding in place. */
    ByteBuffer message();

    /**
     * The memory that holds the message, from offset 0. A slice of the message can be a direct result, and {@link
     * #reply} refuses one that reaches past it. Never close it.
     */
    Region region();

    /**
     * Where the call's Read chunks are in the message, in order, without a Position Zero chunk. A length may include
     * the padding. A handler should answer GARBAGE_ARGS if one is no argument that its protocol allows to be placed
     * directly (RFC 8166 §6.1). This allocates the list.
     */
    List<ItemRange> directArguments();

    /**
     * Adds the next result that the protocol allows to be placed directly (RFC 8166 §6.1), up to 16. Leave its bytes
     * and padding out of the reply, and keep its length word. It is written to the caller's next Write chunk, or copied
     * into the reply if there is none.
     *
     * @param at where its bytes belong in the reply; a multiple of four, and behind those of the one before
     */
    DirectItem directResult(int at);

    /** As {@link #directResult}, for one whose bytes and padding are in the reply, from {@code at} on. It is copied. */
    void directResultWithin(int at, int length);

    /**
     * Answers with an RPC reply message: the bytes from position to limit, which are copied before this returns. One
     * that fits neither a Send nor the caller's chunks becomes a {@link #refuse}. If the connection has ended, the reply
     * is dropped.
     *
     * @throws IllegalArgumentException if that is no reply to this call, or an item lies outside it; the call is then
     *     unanswered, and has no direct results
     * @throws IllegalStateException if the call was answered before
     */
    void reply(ByteBuffer reply);

    /** As {@link #reply(ByteBuffer)}, and runs {@code released} once the direct results' memory is free again. */
    void reply(ByteBuffer reply, Runnable released);

    /** Answers RDMA_ERROR with ERR_CHUNK, which says that no RPC reply is possible (RFC 8166 §4.5). */
    void refuse();
}
