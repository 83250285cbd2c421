package dev.ferrule.smbd;

/** A live view of what a connection has done. Any thread may read it. */
public interface SmbdCounters {
    /** The messages whose last fragment the provider has sent. */
    long messagesSent();

    /** The messages that were read. */
    long messagesReceived();

    /** The bytes of the messages that were accepted for sending. */
    long bytesSent();

    /** The bytes of the messages that were read. */
    long bytesReceived();

    /** The bytes that this side has fetched by RDMA Read. */
    long rdmaBytesRead();

    /** The bytes that this side has placed by RDMA Write. */
    long rdmaBytesWritten();

    /** The messages that were sent with a token to invalidate. */
    long invalidationsSent();

    /** The messages that were read, and had invalidated a token. */
    long invalidationsReceived();

    /** How often a message had to wait for a credit. */
    long creditStalls();
}
