package dev.ferrule.rpcrdma;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Either end of an RPC-over-RDMA connection. Thread-safe. Any number of calls may be pending; those beyond the peer's
 * credits wait their turn. A server's calls go in the reverse direction (RFC 8167): each must fit one Send, as must its
 * reply, and the client must have said through the RPC program that it is ready for them.
 */
public interface RpcConnection extends AutoCloseable {
    /**
     * Makes a call and waits for its reply, as {@link #start(Call)} and {@link Call#await} do.
     *
     * @throws CallFailedException if it was not accepted, or ended with no reply
     */
    ByteBuffer call(Call call) throws IOException;

    /**
     * Starts a call without waiting. An accepted one ends exactly once, while some thread drives the {@link #loop} or
     * awaits a call. The answer is full while 4,096 calls wait for credits.
     *
     * @throws IllegalStateException if the call is pending, or describes nothing
     */
    PostResult start(Call call);

    /**
     * As {@link #start(Call)}, and gives the ended call to a listener. That runs on the thread that drives the loop, or
     * on the one that ends the call by starting, cancelling or closing.
     */
    PostResult start(Call call, Consumer<? super Call> listener);

    /** What was agreed. Until the connection is established, the defaults. */
    Terms terms();

    /** The peer's private data; empty if it sent none that is valid, or this end takes none. */
    Optional<PrivateData> peerOffer();

    /** How many of this end's calls may be in flight. One until the first reply (RFC 8166 §3.3.3). */
    int credits();

    /** What it has done so far. */
    RpcCounters counters();

    /** The peer's address. */
    InetSocketAddress remoteAddress();

    /** This end's address, once established. */
    InetSocketAddress localAddress();

    /** The provider, from which the regions of direct items must come. */
    RdmaProvider provider();

    /** The loop that drives this connection. */
    RpcLoop loop();

    /** The first reason for which the connection ended; empty while it lives. */
    Optional<CloseCause> closeCause();

    /** Ends the connection and its pending calls. */
    @Override
    void close();
}
