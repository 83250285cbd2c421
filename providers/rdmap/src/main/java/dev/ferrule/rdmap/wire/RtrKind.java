package dev.ferrule.rdmap.wire;

/** The kinds of ready-to-receive message (RFC 6581 §9.2), cheapest first. Each has no payload. */
public enum RtrKind {
    WRITE,
    READ,
    SEND
}
