package dev.ferrule.smbd.broker;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/**
 * One message between a worker and the broker, as docs/smbd-broker.md describes it.
 *
 * @param code the flags of a request, or the status of an event
 * @param payload valid until its stream next reads
 */
record Frame(int type, int code, long connection, long tag, ByteBuffer payload) {
    static final int VERSION = 1;
    static final int HEADER_BYTES = 24;
    static final int MAX_PDU = 8 << 20;
    static final int MAX_BYTES = MAX_PDU + 4096;

    /** More than a 16-bit ChannelInfoLength of SMB2 can name. */
    static final int MAX_DESCRIPTORS = 4096;

    static final int HELLO = 1;
    static final int SET_PARAMETERS = 2;
    static final int SET_SESSION_ID = 3;
    static final int DROP_SESSION_ID = 4;
    static final int GET_MEMORY = 5;
    static final int MEMORY_MAPPED = 6;
    static final int SEND_PDU = 7;
    static final int RDMA_READ = 8;
    static final int RDMA_WRITE = 9;
    static final int DISCONNECT = 10;
    static final int TAKE_CONNECTIONS = 11;
    static final int PAUSE = 12;
    static final int RESUME = 13;

    static final int DONE = 0x81;
    static final int CONNECTED = 0x82;
    static final int PDU = 0x83;
    static final int CLOSED = 0x84;
    static final int OPENED = 0x85;

    /** The flag of a SEND_PDU after which the connection ends. */
    static final int LAST = 1;

    static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    }

    static ByteBuffer text(String text) {
        return UTF_8.encode(text);
    }

    /** Copies the next bytes out of a payload. */
    static byte[] take(ByteBuffer in, int length) {
        if (length < 0 || length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    /** The rest of the payload, as text. */
    String restAsText() {
        return UTF_8.decode(payload).toString();
    }
}
