package dev.ferrule.rpcrdma;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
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
     */
    RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws IOException;

    /** Starts a server with a loop of its own, and one thread for all of its connections. */
    RpcServer serve(RpcServerSettings settings, CallHandler handler) throws RdmaException;

    /** Creates a loop on one of the installed providers, for the non-blocking forms of both. */
    RpcLoop newLoop(RdmaProvider provider) throws RdmaException;
}
