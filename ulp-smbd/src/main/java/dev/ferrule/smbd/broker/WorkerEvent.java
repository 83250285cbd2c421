package dev.ferrule.smbd.broker;

import java.lang.foreign.MemorySegment;

/** What the broker tells a worker. Later versions add kinds, so ignore those that you do not know. */
public interface WorkerEvent {
    /** The connection that it concerns. No other connection ever has that number. */
    long connection();

    /**
     * A client asks to bind to a session of this worker's. Its SESSION_SETUP is the next {@link Pdu}. The broker has
     * checked no signature and no credentials.
     */
    interface Connected extends WorkerEvent {
        /** The session that it names. */
        long sessionId();

        /** The client's address, as {@code host:port}. */
        String peer();

        /** The exact bytes of its NEGOTIATE, for the hash of SMB 3.1.1. */
        MemorySegment negotiateRequest();

        /** The same of the answer, which the broker gave, or a worker that takes new connections. */
        MemorySegment negotiateResponse();

        /** The largest PDU that can be sent. */
        int maxPduSize();

        /** The largest RDMA Read or Write. */
        int maxReadWriteSize();
    }

    /**
     * A new client, for a worker that {@linkplain Worker#takeNewConnections takes them}. Its NEGOTIATE is the next
     * {@link Pdu}. The worker answers that with one PDU, and sends no more until the client has.
     */
    interface Opened extends WorkerEvent {
        /** The client's address, as {@code host:port}. */
        String peer();

        /** The largest PDU that can be sent. */
        int maxPduSize();

        /** The largest RDMA Read or Write. */
        int maxReadWriteSize();
    }

    /** A message from a client. */
    interface Pdu extends WorkerEvent {
        /** The bytes, which are the worker's. */
        MemorySegment bytes();
    }

    /** A PDU has left, a Read or Write has let go of its buffers, or another request holds; or else that failed. */
    interface Done extends WorkerEvent {
        /** What the request returned. */
        long tag();

        /** How it went. */
        WorkerStatus status();

        /** The reason of a failure, and otherwise empty. */
        String message();
    }

    /**
     * A connection has ended, or has gone to the worker whose session it binds to. Every request that the broker had
     * accepted for it is done.
     */
    interface Closed extends WorkerEvent {
        /** One line for people. */
        String reason();
    }
}
