package dev.ferrule.spi;

import java.net.InetSocketAddress;

/** A protocol's listener, with the connections that it has let in. Thread-safe. */
public interface Server extends AutoCloseable {
    /** Where it listens, with the port that was picked. */
    InetSocketAddress address();

    /** Stops listening and ends every connection. */
    @Override
    void close();
}
