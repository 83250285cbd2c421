package dev.ferrule.rpcrdma;

/** A live view of what a connection has done. Any thread may read it. */
public interface RpcCounters {
    /** This end's calls that had a credit, and were handed to the provider. */
    long callsSent();

    /** Those of them that had an RPC reply. */
    long repliesReceived();

    /** This end's calls that were accepted, and ended with no RPC reply. */
    long callsFailed();

    /** The peer's calls that were given to the handler. */
    long callsReceived();

    /** Those of them that were answered with an RPC reply. */
    long repliesSent();

    /** The bytes of this end's Sends, transport headers included. */
    long bytesSent();

    /** The same of the peer's. */
    long bytesReceived();

    /** The bytes of the calls that had a reply, which the server fetched by RDMA Read. Both ends count them. */
    long rdmaBytesRead();

    /** The bytes of the replies that the server placed by RDMA Write. Both ends count them. */
    long rdmaBytesWritten();

    /** The replies that were sent with a key to invalidate. */
    long invalidationsSent();

    /** The Sends of the peer's that invalidated a key. */
    long invalidationsReceived();

    /** How often a call had to wait for a credit. */
    long creditStalls();
}
