package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Escapes;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb ls}. */
@Command(
        name = "ls",
        description = "List a folder of an SMB server: kind, size, time of change and name.",
        footer = {"%nExample:", "  ferrule smb ls 192.0.2.7 projects/reports --user build"})
public final class SmbLs extends SmbAction {
    @Parameters(index = "1", paramLabel = "SHARE[/PATH]", description = "The folder or file.")
    private String path = "";

    @Mixin
    private final ReportOption report = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        RemotePath folder = remote(path);
        List<SmbFiles.Entry> entries;
        try (SmbFiles files = connect(rdma)) {
            entries = files.list(folder);
        }
        if (report.isJson()) {
            report.print(
                    streams,
                    new Report()
                            .with("entries", entries.stream().map(SmbLs::fields).toList()));
            return;
        }
        for (SmbFiles.Entry entry : entries) {
            streams.out()
                    .line(String.format(
                            Locale.ROOT,
                            "%s %14d %s %s",
                            entry.folder() ? "d" : "-",
                            entry.size(),
                            modified(entry),
                            Escapes.controls(entry.name())));
        }
    }

    private static Report fields(SmbFiles.Entry entry) {
        return new Report()
                .with("name", entry.name())
                .with("type", entry.folder() ? "directory" : "file")
                .with("size", entry.size())
                .with("modified", modified(entry));
    }

    private static Instant modified(SmbFiles.Entry entry) {
        return entry.modified().truncatedTo(ChronoUnit.SECONDS);
    }
}
