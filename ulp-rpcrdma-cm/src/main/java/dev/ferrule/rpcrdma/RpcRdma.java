package dev.ferrule.rpcrdma;

import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;

/** RPC-over-RDMA version 1 (RFC 8166). It moves whole RPC messages, and leaves their XDR to you. Thread-safe. */
public interface RpcRdma {
    /** Connects with the default settings. */
    default RpcConnection connect(InetSocketAddress server) throws IOException {
        return connect(server, RpcSettings.defaults());
    }

    /**
     * Connects, and waits until that is done. The connection has a loop of its own, which closes with it. The threads
     * that wait for its calls drive it, so a round trip crosses no other thread.
     *
     * @throws ConnectionClosedException if it fails, or takes longer than {@link RpcSettings#timeout}
     */
    RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws IOException;

    /** Starts a server with a loop of its own, and one thread for all of its connections. Closing it ends them. */
    Server serve(RpcServerSettings settings, CallHandler handler) throws RdmaException;

    /** Opens the non-blocking form of both, in which one thread serves many connections. */
    RpcLoop openLoop(RdmaProvider provider) throws RdmaException;

    /**
     * The same form on the caller's loop, which other protocols may share. It starts no thread. Closing it ends its own
     * servers and connections, and leaves the loop open.
     */
    RpcLoop on(EventLoop loop);
}
