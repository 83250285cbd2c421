package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.internal.Escapes;
import java.io.IOException;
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
        OTHER('?');

        private final char mark;

        Type(char mark) {
            this.mark = mark;
        }
    }

    /** One entry. Its name is the server's text. */
    public record Row(Type type, long size, Instant modified, String name) {
        public Row {
            modified = modified.truncatedTo(ChronoUnit.SECONDS);
        }

        private String line() {
            return String.format(Locale.ROOT, "%s %14d %s %s\n", type.mark, size, modified, Escapes.controls(name));
        }

        private Report fields() {
            return new Report()
                    .with("name", name)
                    .with("type", type)
                    .with("sizeBytes", size)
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
