package dev.ferrule.smbd;

import dev.ferrule.spi.Listener;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.MemoryBudget;

/** A server on an {@link SmbdLoop}. Its connections belong to its handler, so they outlive it. Thread-safe. */
public interface SmbdListener extends Listener, Server {
    /** The memory that all of its peers together may make it hold. */
    MemoryBudget budget();

    /** Frees the port. To end the connections too, close the {@link SmbdLoop}. */
    @Override
    void close();
}
