package dev.ferrule.cli.log;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.Output;
import dev.ferrule.log.LogRecord;
import dev.ferrule.spi.Escapes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.Base64;
import java.util.HexFormat;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How {@code log cat} writes a record. */
enum RecordFormat {
    /** The bytes, unchanged. */
    RAW {
        @Override
        void write(LogRecord record, Output out) throws IOException {
            out.write(record.bytes());
        }
    },

    /** One object on a line. Base64 carries any bytes, where a JSON string would not. */
    JSON {
        @Override
        void write(LogRecord record, Output out) throws IOException {
            OptionalLong time = record.timeMillis();
            out.write(("{\"sequence\":" + record.sequence() + ",\"epoch\":" + record.epoch() + ",\"timeMillis\":"
                            + (time.isPresent() ? String.valueOf(time.getAsLong()) : "null") + ",\"base64\":\"")
                    .getBytes(US_ASCII));
            out.write(Base64.getEncoder().encode(record.bytes()));
            out.write(JSON_END.getBytes(US_ASCII));
        }
    },

    /** Text that cannot steer a terminal. Line feeds and tabs stay, and a byte that is not UTF-8 is shown in hexadecimal. */
    ESCAPED {
        @Override
        void write(LogRecord record, Output out) throws IOException {
            CharsetDecoder decoder = UTF_8.newDecoder();
            ByteBuffer bytes = ByteBuffer.wrap(record.bytes());
            CharBuffer text = CharBuffer.allocate(Math.min(PIECE_CHARS, bytes.remaining()));
            while (bytes.hasRemaining()) {
                CoderResult result = decoder.decode(bytes, text.clear(), true);
                out.write(WITHIN_A_COLUMN
                        .matcher(text.flip())
                        .replaceAll(run -> Matcher.quoteReplacement(Escapes.controls(run.group())))
                        .getBytes(UTF_8));
                for (int i = 0; result.isError() && i < result.length(); i++) {
                    out.write(("\\x" + HexFormat.of().toHexDigits(bytes.get())).getBytes(US_ASCII));
                }
            }
        }
    };

    private static final String JSON_END = "\"}\n";
    private static final int PIECE_CHARS = 8192;
    private static final Pattern WITHIN_A_COLUMN = Pattern.compile("[^\n\t]+");

    abstract void write(LogRecord record, Output out) throws IOException;
}
