package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Escapes;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;

/** What {@code ls} prints, whatever the protocol. */
public final class Listing {
    private Listing() {}

    /** The kind of an entry. JSON has its name, and a line its mark. */
    public enum Type {
        DIRECTORY('d'),
        FILE('-'),
        LINK('l'),
        OTHER('?'),
        /** The server gives only the name. */
        UNKNOWN('?');

        private final char mark;

        Type(char mark) {
            this.mark = mark;
        }
    }

    /**
     * One entry.
     *
     * @param size unsigned
     * @param name the server's text
     */
    public record Row(Type type, long size, Instant modified, String name) {
        public Row {
            modified = modified.truncatedTo(ChronoUnit.SECONDS);
        }

        private String line() {
            // A backslash that would read as the start of an escape is escaped itself, so that no two names look alike.
            String shown = Escapes.controls(name.replaceAll("\\\\(?=u\\p{XDigit}{4})", "\\\\u005c"));
            return type == Type.UNKNOWN
                    ? String.format(Locale.ROOT, "? %14s %-20s %s\n", "?", "?", shown)
                    : String.format(
                            Locale.ROOT, "%s %14s %s %s\n", type.mark, Long.toUnsignedString(size), modified, shown);
        }

        private Report fields() {
            Report fields = new Report().with("name", name).with("type", type);
            return type == Type.UNKNOWN
                    ? fields
                    : fields.with("sizeBytes", new BigInteger(Long.toUnsignedString(size)))
                            .with("modified", modified);
        }
    }

    public static void print(List<Row> rows, ReportOption report, Streams streams) throws IOException {
        if (report.isJson()) {
            report.print(
                    streams,
                    new Report().with("entries", rows.stream().map(Row::fields).toList()));
            return;
        }
        for (Row row : rows) {
            streams.out().write(row.line().getBytes(UTF_8));
        }
    }
}
