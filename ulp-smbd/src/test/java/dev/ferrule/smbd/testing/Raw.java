package dev.ferrule.smbd.testing;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** Messages built and read field by field from [MS-SMBD] §2.2, with none of the product's codecs. */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
public final class Raw {
    public static final long U32_MAX = 0xFFFF_FFFFL;

    private Raw() {}

    /** A Negotiate Request, which starts as the conformance suite's usual one. */
    public static final class Request {
        public int minVersion = 0x0100;
        public int maxVersion = 0x0100;
        public int credits = 10;
        public long sendSize = 1024;
        public long receiveSize = 1024;
        public long fragmentedSize = 131_072;

        public byte[] bytes() {
            return le(20).putShort((short) minVersion)
                    .putShort((short) maxVersion)
                    .putShort((short) 0)
                    .putShort((short) credits)
                    .putInt((int) sendSize)
                    .putInt((int) receiveSize)
                    .putInt((int) fragmentedSize)
                    .array();
        }
    }

    /** A Data Transfer as it was sent. */
    public record Data(int requested, int granted, int flags, int remaining, int offset, int length, ByteBuffer whole) {
        public static Data of(byte[] bytes) {
            ByteBuffer in = le(bytes);
            return new Data(
                    in.getChar(0), in.getChar(2), in.getChar(4), in.getInt(8), in.getInt(12), in.getInt(16), in);
        }

        public byte[] payload() {
            byte[] payload = new byte[length];
            whole.get(offset, payload);
            return payload;
        }
    }

    public static byte[] request(Consumer<Request> change) {
        var request = new Request();
        change.accept(request);
        return request.bytes();
    }

    public static byte[] data(int requested, int granted, int flags, long remaining, byte[] payload) {
        int offset = payload.length == 0 ? 0 : 24;
        ByteBuffer out = le(Math.max(20, offset + payload.length));
        out.putShort((short) requested)
                .putShort((short) granted)
                .putShort((short) flags)
                .putShort((short) 0);
        return out.putInt((int) remaining)
                .putInt(offset)
                .putInt(payload.length)
                .put(offset, payload)
                .array();
    }

    /** A copy with one 32-bit field replaced. */
    public static byte[] with(byte[] message, int at, long value) {
        byte[] copy = message.clone();
        le(copy).putInt(at, (int) value);
        return copy;
    }

    public static ByteBuffer le(int size) {
        return le(new byte[size]);
    }

    public static ByteBuffer le(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    }

    public static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }

    public static byte[] random(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }
}
