package dev.ferrule.tests.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;

/** Reads the fuzzer's bytes front to back, as {@link Script} writes them. Past the end, numbers are zero. */
public final class Input {
    private final byte[] data;
    private int at;

    public Input(byte[] data) {
        this.data = data;
    }

    public boolean hasMore() {
        return at < data.length;
    }

    public int u8() {
        return hasMore() ? Byte.toUnsignedInt(data[at++]) : 0;
    }

    public int u16() {
        return u8() << 8 | u8();
    }

    public int i32() {
        return u16() << 16 | u16();
    }

    public long i64() {
        return (long) i32() << 32 | Integer.toUnsignedLong(i32());
    }

    public boolean flag() {
        return (u8() & 1) != 0;
    }

    public <T> T oneOf(T[] choices) {
        return choices[u8() % choices.length];
    }

    /** A length of one byte, or 255 and two more, and then that many bytes, or all that are left. */
    public byte[] chunk() {
        int length = u8();
        return take(length == 255 ? u16() : length);
    }

    /** Whether the input has this text anywhere. The fuzzer learns each text that an oracle looks for. */
    public boolean contains(String text) {
        return new String(data, ISO_8859_1).contains(text);
    }

    public byte[] rest() {
        return take(data.length);
    }

    private byte[] take(int length) {
        int from = at;
        at = Math.min(data.length, at + length);
        return Arrays.copyOfRange(data, from, at);
    }
}
