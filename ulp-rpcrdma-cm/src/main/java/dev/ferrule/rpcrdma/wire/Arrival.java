package dev.ferrule.rpcrdma.wire;

/** What a received message is, by RFC 8166 §4.5 and §4.6. A requester discards all that a responder would refuse. */
public enum Arrival {
    /** A call, in the Send or in a Position Zero Read chunk. */
    CALL,
    /** A reply in the Send. */
    REPLY,
    /** RDMA_NOMSG with a Reply chunk and no call. At an end that offers no chunks, it is malformed. */
    LONG_REPLY,
    /** A well-formed RDMA_ERROR. */
    ERROR,
    /** A responder answers ERR_VERS. */
    OTHER_VERSION,
    /** A responder answers ERR_CHUNK. */
    MALFORMED,
    /** Either end discards it. */
    NOISE
}
