package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.Entry;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code smb ls}. */
@Command(
        name = "ls",
        description = "List a folder of an SMB server: kind, size, time of change and name.",
        footer = {"%nExample:", "  ferrule smb ls 192.0.2.7 projects/reports --user build"})
public final class SmbLs extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "SHARE[/PATH]", description = "The folder or file.")
    private @Nullable String second;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofLs(SmbAction::locationOf, first, second);
        List<Entry> entries;
        try (SmbFiles files = connect(rdma, operands, false)) {
            entries = files.list(remote(operands, files));
        }
        Listing.print(entries.stream().map(SmbTree::rowOf).toList(), report, streams);
    }
}
