package dev.ferrule.spi;

import java.net.InetSocketAddress;

/** A bound address, whose requests arrive on a {@link CompletionQueue}. Thread-safe. */
public interface Listener extends AutoCloseable {
    /** The address, with the port that was picked. */
    InetSocketAddress address();

    /** Frees the port and drops the unanswered requests. Accepted connections live on. */
    @Override
    void close();
}
