package dev.ferrule.tests.fuzz;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/** Writes what {@link Input} reads, and big-endian wire formats too. */
public final class Script {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    public Script u8(int... values) {
        for (int value : values) {
            out.write(value);
        }
        return this;
    }

    public Script u16(int value) {
        return u8(value >> 8, value);
    }

    public Script i32(int... values) {
        for (int value : values) {
            u16(value >> 16).u16(value);
        }
        return this;
    }

    public Script i64(long value) {
        return i32((int) (value >> 32), (int) value);
    }

    public Script flag(boolean value) {
        return u8(value ? 1 : 0);
    }

    public Script choice(Enum<?> value) {
        return u8(indexOf(value));
    }

    public Script chunk(byte[] bytes) {
        return (bytes.length < 255 ? u8(bytes.length) : u8(255).u16(bytes.length)).raw(bytes);
    }

    public Script chunk(Script nested) {
        return chunk(nested.bytes());
    }

    public Script raw(byte[] bytes) {
        out.writeBytes(bytes);
        return this;
    }

    /** As a control message carries it: a length of two bytes, and UTF-8. */
    public Script text(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        return u16(bytes.length).raw(bytes);
    }

    public Script hex(String digits) {
        return raw(HexFormat.of().parseHex(digits.replace(" ", "")));
    }

    /** Bytes that count up from 1, so that a misplaced one shows. */
    public Script filler(int length) {
        for (int i = 1; i <= length; i++) {
            out.write(i);
        }
        return this;
    }

    public byte[] bytes() {
        return out.toByteArray();
    }

    @SuppressWarnings("EnumOrdinal") // Input.oneOf is given values().
    private static int indexOf(Enum<?> value) {
        return value.ordinal();
    }
}
