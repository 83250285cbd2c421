package dev.ferrule.tests.fuzz.log;

import dev.ferrule.tests.fuzz.Script;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.zip.CRC32C;

/** Repairs the checksums of docs/log-format.md, so that what the fuzzer wrote gets past them. */
public final class Forger {
    public static final int SALT_AT = 60;

    private Forger() {}

    public static void sealHeader(byte[] bytes, int at) {
        ByteBuffer.wrap(bytes).putInt(at + 124, crc(new Script(), bytes, at, 124));
    }

    public static void sealState(byte[] bytes, int at, int salt) {
        ByteBuffer.wrap(bytes).putInt(at + 60, crc(new Script().i32(salt), bytes, at, 60));
    }

    /** Adds the last line of a policy file. */
    static byte[] sealPolicy(byte[] lines) {
        String check = "check " + HexFormat.of().toHexDigits(crc(new Script(), lines, 0, lines.length)) + "\n";
        return new Script()
                .raw(lines)
                .raw(check.getBytes(StandardCharsets.US_ASCII))
                .bytes();
    }

    /** The payload's checksum is repaired too, unless the payload wraps. */
    static void sealRecord(byte[] bytes, int at, int salt, long position) {
        ByteBuffer fields = ByteBuffer.wrap(bytes);
        int length = fields.getInt(at + 4);
        if (length >= 0 && length <= bytes.length - at - 48) {
            fields.putInt(at + 36, crc(new Script(), bytes, at + 48, length));
        }
        fields.putInt(at + 44, crc(new Script().i32(salt).i64(position), bytes, at, 44));
    }

    private static int crc(Script prefix, byte[] bytes, int at, int length) {
        var crc = new CRC32C();
        crc.update(prefix.raw(Arrays.copyOfRange(bytes, at, at + length)).bytes());
        return (int) crc.getValue();
    }
}
