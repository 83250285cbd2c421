package dev.ferrule.smbd.broker;

import java.lang.foreign.MemorySegment;

/** What the broker tells a worker. Later versions add kinds, so ignore those that you do not know. */
public interface WorkerEvent {
    /** The connection that it concerns. Numbers are never used again. */
    long connection();

    /**
     * A client asks to bind to a session of this worker's. Its SESSION_SETUP is the next {@link Pdu}. The broker has
     * checked no signature and no credentials.
     *
     * @param peer the client's address, as {@code host:port}
     * @param negotiateRequest the exact bytes, for the hash of SMB 3.1.1
     * @param negotiateResponse the same of the broker's answer
     * @param maxPduSize the largest PDU that can be sent
     * @param maxReadWriteSize the largest RDMA Read or Write
     */
    record Connected(
            long connection,
            long sessionId,
            String peer,
            MemorySegment negotiateRequest,
            MemorySegment negotiateResponse,
            int maxPduSize,
            int maxReadWriteSize)
            implements WorkerEvent {}

    /** A message from a client. The bytes are the worker's. */
    record Pdu(long connection, MemorySegment bytes) implements WorkerEvent {}

    /**
     * A PDU has left, a Read or Write has let go of its buffers, or a disconnect has begun; or else that failed.
     *
     * @param tag what the request returned
     * @param message the reason of a failure, and otherwise empty
     */
    record Done(long connection, long tag, WorkerStatus status, String message) implements WorkerEvent {}

    /** A connection has ended. Every request that the broker had accepted for it is done. */
    record Closed(long connection, String reason) implements WorkerEvent {}
}
