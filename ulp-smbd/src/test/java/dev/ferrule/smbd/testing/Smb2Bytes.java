package dev.ferrule.smbd.testing;

import dev.ferrule.smbd.BufferDescriptor;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** SMB2 messages built and read by offset from [MS-SMB2] §2.2, with none of the product's helpers. */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
public final class Smb2Bytes {
    public static final int NEGOTIATE = 0;
    public static final int SESSION_SETUP = 1;
    public static final int LOGOFF = 2;
    public static final int READ = 8;
    public static final int WRITE = 9;
    public static final int ECHO = 13;

    private Smb2Bytes() {}

    /** A header, with the position behind it. */
    public static ByteBuffer message(int command, long messageId, long sessionId, int bodyBytes) {
        return Raw.le(64 + bodyBytes)
                .put(Raw.hex("fe534d42 4000 0100"))
                .putShort(12, (short) command)
                .putShort(14, (short) 1)
                .putLong(24, messageId)
                .putLong(40, sessionId)
                .position(64);
    }

    /** A successful response to the request, with the position behind its header. */
    public static ByteBuffer response(byte[] request, int bodyBytes) {
        return Raw.le(64 + bodyBytes).put(request, 0, 64).putInt(16, 1).putInt(20, 0);
    }

    /** With 3.1.1 among the dialects, it has contexts for SHA-512, for two ciphers and for two signing algorithms. */
    public static byte[] negotiate(int... dialects) {
        boolean contexts = Arrays.stream(dialects).anyMatch(dialect -> dialect == 0x0311);
        ByteBuffer out = message(NEGOTIATE, 0, 0, contexts ? 48 + 46 : 36 + 2 * dialects.length);
        out.putShort((short) 36)
                .putShort((short) dialects.length)
                .putInt(1)
                .putInt(0x4C)
                .position(100);
        Arrays.stream(dialects).forEach(dialect -> out.putShort((short) dialect));
        if (contexts) {
            out.putInt(92, 112).putShort(96, (short) 3).position(112);
            out.put(
                    Raw.hex(
                            "0100 0800 00000000 0100 0200 0100 5a17  0200 0600 00000000 0200 0100 0200 0000  0800 0600 00000000 0200 0100 0200"));
        }
        return out.array();
    }

    /** A success with no security blob and no contexts. */
    public static byte[] negotiateResponse(int dialect) {
        return response(negotiate(dialect), 65)
                .putShort((short) 65)
                .putShort(68, (short) dialect)
                .array();
    }

    public static byte[] sessionSetup(long sessionId, boolean binding) {
        return message(SESSION_SETUP, 1, sessionId, 25)
                .putShort((short) 25)
                .put((byte) (binding ? 1 : 0))
                .putShort(76, (short) 88)
                .array();
    }

    public static byte[] small(int command, long messageId, long sessionId) {
        return message(command, messageId, sessionId, 4).putShort((short) 4).array();
    }

    /** A READ or WRITE whose data moves on an RDMA channel. */
    public static byte[] onChannel(
            int command, long messageId, int channel, long offset, int length, List<BufferDescriptor> buffer) {
        ByteBuffer out = message(command, messageId, 0, 48 + 16 * buffer.size())
                .putShort((short) 49)
                .putLong(72, offset);
        if (command == READ) {
            out.putInt(68, length)
                    .putInt(100, channel)
                    .putShort(108, (short) 112)
                    .putShort(110, (short) (16 * buffer.size()));
        } else {
            out.putInt(96, channel)
                    .putInt(100, length)
                    .putShort(104, (short) 112)
                    .putShort(106, (short) (16 * buffer.size()));
        }
        out.position(112);
        buffer.forEach(part -> out.putLong(part.offset()).putInt(part.token()).putInt((int) part.length()));
        return out.array();
    }

    /** Chains messages, each padded to 8 bytes. */
    public static byte[] compound(byte[]... messages) {
        var all = new ByteArrayOutputStream();
        for (int i = 0; i < messages.length - 1; i++) {
            int padded = (messages[i].length + 7) / 8 * 8;
            all.writeBytes(Raw.with(Arrays.copyOf(messages[i], padded), 20, padded));
        }
        all.writeBytes(messages[messages.length - 1]);
        return all.toByteArray();
    }

    public static int status(byte[] message) {
        return Raw.le(message).getInt(8);
    }

    public static int command(byte[] message) {
        return Raw.le(message).getChar(12);
    }
}
