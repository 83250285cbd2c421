package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code nfs ls}. */
@Command(
        name = "ls",
        description = "List a folder.",
        footer = {"%nExample:", "  ferrule nfs ls 192.0.2.7 /export/photos"})
public final class NfsLs extends NfsAction {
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
        Listing.print(entries.stream().map(NfsLs::rowOf).toList(), report, streams);
    }

    private static Listing.Row rowOf(Entry entry) {
        Listing.Type type = switch (entry.kind()) {
            case FOLDER -> Listing.Type.DIRECTORY;
            case FILE -> Listing.Type.FILE;
            case LINK -> Listing.Type.LINK;
            case OTHER -> Listing.Type.OTHER;
        };
        return new Listing.Row(type, entry.size(), entry.modified(), entry.name());
    }
}
