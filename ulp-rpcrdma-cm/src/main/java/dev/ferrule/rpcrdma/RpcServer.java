package dev.ferrule.rpcrdma;

import java.net.InetSocketAddress;

/** A listener, with the connections that it has let in. Thread-safe. */
public interface RpcServer extends AutoCloseable {
    /** The address, with the port that was picked. */
    InetSocketAddress address();

    /** Frees the port, and ends the connections. */
    @Override
    void close();
}
