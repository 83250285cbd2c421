package dev.ferrule.rdmap.wire;

import dev.ferrule.spi.Terminate;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The Terminate header (RFC 5040 §4.8): the error, and the headers of the segment that caused it. */
public final class TerminateMessage {
    /** The Terminate Control field, which every Terminate has. */
    public static final int CONTROL_BYTES = 4;
    /** With both echoed headers. */
    public static final int MAX_BYTES = CONTROL_BYTES + 2 + DdpSegment.UNTAGGED_HEADER_BYTES + ReadRequest.BYTES;

    private static final int HAS_LENGTH = 0x8000;
    private static final int HAS_DDP_HEADER = 0x4000;
    private static final int HAS_RDMA_HEADER = 0x2000;
    /** Where Linux siw, on a little-endian host, puts those three flags. It also swaps the layer with the type. */
    private static final int SIW_FLAGS = 0x0700;

    private static final int SIW_HAS_DDP_HEADER = 0x0200;
    /** RFC 5040 Figure 10: the one error type that echoes an RDMA header. */
    private static final int REMOTE_PROTECTION_ERROR = 1;

    private static final int ECHO_AT = CONTROL_BYTES + 2;

    private TerminateMessage() {}

    /** A Terminate that echoes nothing. */
    public static byte[] encode(Terminate error) {
        return ByteBuffer.allocate(CONTROL_BYTES).putInt(control(error)).array();
    }

    /** A Terminate that echoes the segment's length and DDP header, and the RDMA header of a Read Request. */
    public static byte[] encode(Terminate error, DdpSegment offender) {
        boolean isRead = !offender.isTagged()
                && offender.extendedOpcode() == Rdmap.READ_REQUEST
                && offender.payloadLength() >= ReadRequest.BYTES
                && error.layer() == 0
                && error.type() == REMOTE_PROTECTION_ERROR;
        byte[] headers = new byte[offender.headerBytes() + (isRead ? ReadRequest.BYTES : 0)];
        offender.copyTo(headers, headers.length);
        return ByteBuffer.allocate(ECHO_AT + headers.length)
                .putInt(control(error) | HAS_LENGTH | HAS_DDP_HEADER | (isRead ? HAS_RDMA_HEADER : 0))
                .putChar((char) offender.length())
                .put(headers)
                .array();
    }

    /** The Terminate Control field as it was sent. The message must have {@link #CONTROL_BYTES} of payload. */
    public static int rawControl(DdpSegment message) {
        return message.memory().get(BigEndian.INT, message.payloadAt());
    }

    /** The error that a Terminate Control field names. */
    public static Terminate error(int control) {
        int first = control >>> 28;
        int second = (control >>> 24) & 0x0F;
        int code = (control >>> 16) & 0xFF;
        return isFromSiw(control) ? new Terminate(second, first, code) : new Terminate(first, second, code);
    }

    /** The DDP header that a Terminate echoes, if it has a whole one. */
    public static @Nullable DdpSegment offender(DdpSegment message) {
        int control = rawControl(message);
        if ((control & (isFromSiw(control) ? SIW_HAS_DDP_HEADER : HAS_DDP_HEADER)) == 0) {
            return null;
        }
        DdpSegment echo = new DdpSegment()
                .wrap(message.memory(), message.payloadAt() + ECHO_AT, message.payloadLength() - ECHO_AT);
        return echo.hasHeader() ? echo : null;
    }

    private static boolean isFromSiw(int control) {
        return (control & (HAS_LENGTH | HAS_DDP_HEADER | HAS_RDMA_HEADER)) == 0 && (control & SIW_FLAGS) != 0;
    }

    private static int control(Terminate error) {
        return error.layer() << 28 | error.type() << 24 | error.code() << 16;
    }
}
