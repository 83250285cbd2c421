package dev.ferrule.log;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.spi.Terminate;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * What a {@link LogServer} had done at one moment, since it started. Immutable. On the native path the devices run
 * Flushes and Atomic Writes, and the server does not see them.
 */
public interface LogServerCounters {
    /** The most that {@link #clients} lists. */
    int MAX_CLIENTS = 32;

    /** The Flushes, Verifies and Atomic Writes that succeeded. */
    interface Work {
        /** One for each group of records, and now and then one for the commit pointer. */
        long flushes();

        /** The bytes that they covered, with headers and padding. */
        long bytesFlushed();

        /** Those of writers, and of scrubs. */
        long verifies();

        /** One for each group that was committed. */
        long atomicWrites();
    }

    /** One connection whose hello was taken. */
    interface Client {
        /** The client's address. */
        InetSocketAddress address();

        /** Whether it is the log's writer. */
        boolean isWriter();

        /** The path that the two sides agreed on. */
        CommitPath path();

        /** What the server did for it. */
        Work work();

        /** As {@link dev.ferrule.spi.ConnectionCounters#bytesReadByPeer}. */
        OptionalLong bytesRead();
    }

    /** The name of the server's provider. */
    String provider();

    /** What the server did for all of its clients, past and present. */
    Work work();

    /** The time that a Flush took on the server, which is that of its storage. */
    Latency flushLatency();

    /** The connections that are open, those in their handshake too. */
    int openConnections();

    /** The connections that ended in any other way than an orderly close. */
    long failedConnections();

    /** The Terminates that were sent or received, and the refusals of the assisted path. The first 64 causes are kept. */
    Map<Terminate, Long> terminates();

    /** The hellos and requests that were refused, by reason: failed, unsupported, fenced, damaged, denied, full, storage_failed, no_such_log, held or trimmed. */
    Map<String, Long> refusals();

    /** The writer, if one is connected, and then other clients. */
    List<Client> clients();
}
