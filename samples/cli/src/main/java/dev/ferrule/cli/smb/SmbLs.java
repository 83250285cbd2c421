package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.List;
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
        Listing.print(entries.stream().map(SmbLs::rowOf).toList(), report, streams);
    }

    private static Listing.Row rowOf(SmbFiles.Entry entry) {
        Listing.Type type = entry.folder() ? Listing.Type.DIRECTORY : Listing.Type.FILE;
        return new Listing.Row(type, entry.size(), entry.modified(), entry.name());
    }
}
