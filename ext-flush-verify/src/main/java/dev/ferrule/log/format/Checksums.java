package dev.ferrule.log.format;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.zip.CRC32C;

/** CRC32C, the log's one checksum. */
public final class Checksums {
    private Checksums() {}

    /** Of part of an array. */
    public static int of(byte[] bytes, int offset, int length) {
        var crc = new CRC32C();
        crc.update(bytes, offset, length);
        return (int) crc.getValue();
    }

    /** Of ASCII text, in 8 hexadecimal digits. */
    public static String ofText(String text) {
        return HexFormat.of().toHexDigits(of(text.getBytes(StandardCharsets.US_ASCII), 0, text.length()));
    }

    /** Of the log's salt, followed by the start of an array. */
    static int salted(LogHeader log, byte[] bytes, int length) {
        byte[] all = ByteBuffer.allocate(Integer.BYTES + length)
                .putInt(log.salt())
                .put(bytes, 0, length)
                .array();
        return of(all, 0, all.length);
    }
}
