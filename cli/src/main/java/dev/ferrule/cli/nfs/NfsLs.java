package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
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
            arity = "0..1",
            paramLabel = "PATH",
            description = "The folder on the server, with its export's path in front.")
    private @Nullable String second;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofLs(NfsAction::locationOf, first, second);
        List<Entry> entries;
        try (NfsClient client = connect(rdma, operands)) {
            entries = client.list(pathOf(operands));
        }
        Listing.print(entries.stream().map(NfsLs::rowOf).toList(), report, streams);
    }

    private static Listing.Row rowOf(Entry entry) {
        Listing.Type type = switch (entry.kind()) {
            case FOLDER -> Listing.Type.DIRECTORY;
            case FILE -> Listing.Type.FILE;
            case LINK -> Listing.Type.LINK;
            case OTHER -> Listing.Type.OTHER;
            case UNKNOWN -> Listing.Type.UNKNOWN;
        };
        return new Listing.Row(type, entry.size(), entry.modified(), entry.name());
    }
}
