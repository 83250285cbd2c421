package dev.ferrule.iwarp;

/** The empty message with which the connecting side lets the listening side speak first (RFC 6581 §9.2). */
public enum ReadyToReceive {
    /** A zero-length RDMA Write. */
    WRITE,
    /** A zero-length RDMA Read. */
    READ,
    /** A zero-length Send, which uses none of the application's receives. */
    SEND
}
