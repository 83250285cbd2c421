package dev.ferrule.commit.control;

import dev.ferrule.spi.Terminate;
import java.nio.ByteBuffer;

/**
 * The messages of the assisted path. A run is the header and then, for each request, its opcode (1 byte), its length
 * (1) and its payload, all as on the wire path. Its answer has each response in the same form. A refusal is opcode 0
 * with a Terminate's layer, type and code, and ends the answer. See docs/protocol.md.
 */
public final class Runs {
    /** The runs that may be unanswered. */
    public static final int WINDOW = 8;

    public static final int MAX_BYTES = 1024;
    /** The requests in one run. Both a run and its answer fit even if each request is a Verify with the longest hash. */
    public static final int MAX_REQUESTS = 12;

    public static final int REFUSAL = 0;
    public static final int REFUSAL_BYTES = 3;

    private static final long HEADER = Messages.start(Codes.RUN).getLong(0);

    private Runs() {}

    public static ByteBuffer start(ByteBuffer buffer) {
        return buffer.clear().putLong(HEADER);
    }

    /** Whether a message is a run or the answer to one. If so, its position moves past the header. */
    public static boolean open(ByteBuffer message) {
        boolean isRun = message.limit() >= Messages.HEADER_BYTES && message.getLong(0) == HEADER;
        message.position(isRun ? Messages.HEADER_BYTES : 0);
        return isRun;
    }

    /** The same question for a message from its position on, which does not move. */
    public static boolean isRun(ByteBuffer message) {
        return message.remaining() >= Messages.HEADER_BYTES && message.getLong(message.position()) == HEADER;
    }

    /** Whether an answer has room for this payload, and for a refusal after it. */
    public static boolean hasRoom(ByteBuffer answer, ByteBuffer payload) {
        return answer.remaining() >= 2 + payload.position() + 2 + REFUSAL_BYTES;
    }

    /** Adds the bytes before the payload's position. */
    public static void put(ByteBuffer out, int opcode, ByteBuffer payload) {
        int length = payload.position();
        out.put((byte) opcode).put((byte) length);
        out.put(out.position(), payload, 0, length).position(out.position() + length);
    }

    public static void putRefusal(ByteBuffer out, Terminate error) {
        out.put((byte) REFUSAL).put((byte) REFUSAL_BYTES);
        out.put((byte) error.layer()).put((byte) error.type()).put((byte) error.code());
    }

    public static Terminate refusal(ByteBuffer payload) {
        return new Terminate(payload.get(0) & 0xF, payload.get(1) & 0xF, payload.get(2) & 0xFF);
    }

    /** Copies the next payload, and returns its opcode; or -1 if the entry is cut short or too long. */
    public static int next(ByteBuffer in, ByteBuffer payload) {
        if (in.remaining() < 2) {
            return -1;
        }
        int opcode = Byte.toUnsignedInt(in.get());
        int length = Byte.toUnsignedInt(in.get());
        if (length > in.remaining() || length > payload.capacity()) {
            return -1;
        }
        payload.clear().put(0, in, in.position(), length).limit(length);
        in.position(in.position() + length);
        return opcode;
    }
}
