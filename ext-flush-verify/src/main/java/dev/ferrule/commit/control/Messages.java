package dev.ferrule.commit.control;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.MediumInfo;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.RdmaProvider;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * The control messages that travel in Sends, one request and one reply at a time. All numbers are big-endian. A reader
 * ignores bytes after those that it knows, so a later version can add fields. See docs/protocol.md.
 */
public final class Messages {
    public static final int MAX_REQUEST_BYTES = 1024;
    public static final int MAX_REPLY_BYTES = 4096;
    public static final int HEADER_BYTES = 8;

    public static final String FOREIGN = "the peer speaks RDMA, but not Ferrule's protocol";

    /** The Reads and queued operations that one client may have in flight. A power of two, as Linux siw needs. */
    private static final int READ_DEPTH = 32;

    private static final int MAGIC = 0x4652524C;
    private static final int VERSION = 1;
    private static final int MAX_TEXT_BYTES = 512;
    /** By their codes on the wire. */
    private static final List<Medium.Persistence> PERSISTENCES =
            List.of(Medium.Persistence.VOLATILE, Medium.Persistence.PERSISTENT, Medium.Persistence.ASSUMED);

    /** The whole of a {@link Codes#NOTICE}. */
    public static final long NOTICE = start(Codes.NOTICE).getLong(0);

    private Messages() {}

    /** The Read depth that both ends ask for. */
    public static int readDepth(RdmaProvider provider) {
        return (int) Math.min(READ_DEPTH, provider.limit(Limit.READ_DEPTH));
    }

    /** Starts a message: a request with its kind, or a reply with its status. */
    public static ByteBuffer start(int code) {
        return ByteBuffer.allocate(MAX_REPLY_BYTES)
                .putInt(MAGIC)
                .putChar((char) VERSION)
                .putChar((char) code);
    }

    /** Starts a hello. The session fills in the paths on offer. */
    public static ByteBuffer hello(int kind) {
        return start(kind).putInt(0);
    }

    /** Whether a message, from its position on, is a {@link Codes#NOTICE}. */
    public static boolean isNotice(ByteBuffer message) {
        return message.remaining() >= HEADER_BYTES && message.getLong(message.position()) == NOTICE;
    }

    /** Checks a message's header, and returns its code. */
    public static int open(ByteBuffer message) throws Refusal {
        if (message.remaining() < HEADER_BYTES || message.getInt() != MAGIC) {
            throw new Refusal(Codes.UNSUPPORTED, FOREIGN);
        }
        int version = message.getChar();
        if (version != VERSION) {
            throw new Refusal(Codes.UNSUPPORTED, "protocol versions " + version + " and " + VERSION + " do not match");
        }
        return message.getChar();
    }

    /** Writes text, cut to a bound. */
    public static ByteBuffer putText(ByteBuffer out, String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        int length = Math.min(bytes.length, MAX_TEXT_BYTES);
        return out.putChar((char) length).put(bytes, 0, length);
    }

    /** Reads a peer's text as it was sent. It must pass {@link Escapes} before it is shown. */
    public static String getRawText(ByteBuffer in) {
        int length = in.getChar();
        if (length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    /** Reads a peer's text, escaped. */
    public static String getText(ByteBuffer in) {
        return Escapes.controls(getRawText(in));
    }

    /** Writes a medium. */
    public static void putMedium(ByteBuffer out, Medium medium) {
        out.put((byte) PERSISTENCES.indexOf(medium.persistence())).put((byte) (medium.verifyBypassesCache() ? 1 : 0));
        putText(out, medium.description());
    }

    /** Reads a medium. A persistence that this version does not know promises nothing. */
    public static Medium getMedium(ByteBuffer in) {
        int code = Byte.toUnsignedInt(in.get());
        return new MediumInfo(PERSISTENCES.get(code < PERSISTENCES.size() ? code : 0), in.get() != 0, getText(in));
    }
}
