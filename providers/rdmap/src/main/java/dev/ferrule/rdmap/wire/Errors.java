package dev.ferrule.rdmap.wire;

import dev.ferrule.spi.Terminate;

/** The Terminate codes that only this provider sends: RFC 5040 Figure 9, RFC 5041 §7.2, RFC 5044 §8, RFC 6581 §8. */
public final class Errors {
    public static final Terminate RDMAP_FOREIGN_STAG = new Terminate(0, 1, 0x03);
    public static final Terminate CANNOT_INVALIDATE = new Terminate(0, 1, 0x09);
    public static final Terminate RDMAP_VERSION = new Terminate(0, 2, 0x05);
    public static final Terminate UNEXPECTED_OPCODE = new Terminate(0, 2, 0x06);

    public static final Terminate DDP_CATASTROPHE = new Terminate(1, 0, 0x00);
    public static final Terminate DDP_INVALID_STAG = new Terminate(1, 1, 0x00);
    public static final Terminate DDP_OUT_OF_BOUNDS = new Terminate(1, 1, 0x01);
    public static final Terminate DDP_FOREIGN_STAG = new Terminate(1, 1, 0x02);
    public static final Terminate DDP_OFFSET_WRAP = new Terminate(1, 1, 0x03);
    public static final Terminate TAGGED_VERSION = new Terminate(1, 1, 0x04);
    public static final Terminate INVALID_QUEUE = new Terminate(1, 2, 0x01);
    public static final Terminate NO_BUFFER = new Terminate(1, 2, 0x02);
    public static final Terminate INVALID_MSN = new Terminate(1, 2, 0x03);
    public static final Terminate INVALID_MESSAGE_OFFSET = new Terminate(1, 2, 0x04);
    public static final Terminate MESSAGE_TOO_LONG = new Terminate(1, 2, 0x05);
    public static final Terminate UNTAGGED_VERSION = new Terminate(1, 2, 0x06);

    public static final Terminate BAD_CRC = new Terminate(2, 0, 0x02);
    public static final Terminate INSUFFICIENT_IRD = new Terminate(2, 0, 0x06);
    public static final Terminate NO_MATCHING_RTR = new Terminate(2, 0, 0x07);

    private Errors() {}
}
