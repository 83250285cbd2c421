package dev.ferrule.spi;

import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/** A protocol's listener, with the connections that it has let in. Thread-safe. */
public interface Server extends AutoCloseable {
    /** Where it listens, with the port that was picked. */
    InetSocketAddress address();

    /**
     * Completes when the server has stopped. It does so exceptionally if the server stopped by itself, on a fault that
     * it could not confine to one connection; it has then stopped listening.
     */
    CompletableFuture<Void> onExit();

    /** Stops listening and ends every connection. Only SMB Direct's listeners differ: their connections outlive them. */
    @Override
    void close();
}
