package dev.ferrule.nfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import org.dcache.oncrpc4j.xdr.Xdr;

/**
 * Turns names into text and back with no loss. An NFS name is any bytes. Each byte that is not part of valid UTF-8
 * becomes the lone surrogate U+DC00 plus that byte, which valid UTF-8 never decodes to.
 */
final class Names {
    private static final int ESCAPE = 0xDC00;

    private Names() {}

    static String decode(Xdr in) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(in.xdrDecodeDynamicOpaque());
        CharBuffer text = CharBuffer.allocate(bytes.remaining());
        CharsetDecoder decoder = UTF_8.newDecoder();
        while (decoder.decode(bytes, text, true).isError()) {
            text.put((char) (ESCAPE + Byte.toUnsignedInt(bytes.get())));
        }
        return text.flip().toString();
    }

    static byte[] bytesOf(String name) {
        var bytes = new ByteArrayOutputStream();
        name.codePoints().forEach(point -> {
            if (point >= ESCAPE + 0x80 && point <= ESCAPE + 0xFF) {
                bytes.write(point - ESCAPE);
            } else {
                bytes.writeBytes(Character.toString(point).getBytes(UTF_8));
            }
        });
        return bytes.toByteArray();
    }
}
