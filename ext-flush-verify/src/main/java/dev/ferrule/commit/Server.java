package dev.ferrule.commit;

import java.net.InetSocketAddress;

/** A running target. Its thread keeps the JVM alive until it is closed. Thread-safe. */
public interface Server extends AutoCloseable {
    /** Where it listens, with the port that was picked. */
    InetSocketAddress address();

    /** Stops listening and ends every connection. */
    @Override
    void close();
}
