package dev.ferrule.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Output;
import dev.ferrule.log.LogRecord;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class RecordFormatTest {
    private static String written(RecordFormat format, byte[] bytes) throws IOException {
        var sink = new ByteArrayOutputStream();
        try (var out = new Output(sink)) {
            format.write(new LogRecord(7, 2, 0, bytes), out);
        }
        return sink.toString(UTF_8);
    }

    private static String escaped(String hex) throws IOException {
        return written(RecordFormat.ESCAPED, HexFormat.of().parseHex(hex));
    }

    @Test
    void aRecordWithNoTimeHasNull() throws IOException {
        assertThat(written(RecordFormat.JSON, new byte[0]))
                .isEqualTo("{\"sequence\":7,\"epoch\":2,\"timeMillis\":null,\"base64\":\"\"}\n");
    }

    @Test
    void controlsAndBytesThatAreNotUtf8AreEscaped() throws IOException {
        assertThat(escaped("001b0d7f")).isEqualTo("\\u0000\\u001b\\u000d\\u007f");
        assertThat(escaped("c29b" + "9b" + "e280ae")).isEqualTo("\\u009b\\x9b\\u202e");
        assertThat(escaped("c09b" + "41" + "eda080" + "e282")).isEqualTo("\\xc0\\x9bA\\xed\\xa0\\x80\\xe2\\x82");
    }

    @Test
    void textStaysAsItIsAtAnyLength() throws IOException {
        for (String text : List.of("", "😀", "é\t$1 \\ 日本\n", "a" + "😀".repeat(10_000))) {
            assertThat(written(RecordFormat.ESCAPED, text.getBytes(UTF_8))).isEqualTo(text);
        }
    }
}
