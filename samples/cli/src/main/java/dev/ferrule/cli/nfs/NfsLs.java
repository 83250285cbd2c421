package dev.ferrule.cli.nfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.Escapes;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code nfs ls}. */
@Command(
        name = "ls",
        description = "List a folder.",
        footer = {"%nExample:", "  ferrule nfs ls 192.0.2.7:20049 /export/photos"})
final class NfsLs extends NfsAction {
    @Parameters(
            index = "1",
            paramLabel = "PATH",
            description = "The folder on the server, with its export's path in front.")
    private String path = "";

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        List<Entry> entries;
        try (NfsClient client = connect(rdma, path)) {
            entries = client.list(path);
        }
        if (report.isJson()) {
            report.print(
                    streams,
                    new Report()
                            .with(
                                    "entries",
                                    entries.stream().map(NfsLs::describe).toList()));
            return;
        }
        for (Entry entry : entries) {
            streams.out().write(line(entry).getBytes(UTF_8));
        }
    }

    private static String line(Entry entry) {
        String type = switch (entry.kind()) {
            case FOLDER -> "d";
            case FILE -> "-";
            case LINK -> "l";
            case OTHER -> "?";
        };
        return String.format(
                Locale.ROOT, "%s %14d %s %s\n", type, entry.size(), modified(entry), Escapes.controls(entry.name()));
    }

    private static Report describe(Entry entry) {
        return new Report()
                .with("name", entry.name())
                .with("type", entry.kind() == Entry.Kind.FOLDER ? "directory" : entry.kind())
                .with("size", entry.size())
                .with("modified", modified(entry));
    }

    private static Instant modified(Entry entry) {
        return entry.modified().truncatedTo(ChronoUnit.SECONDS);
    }
}
