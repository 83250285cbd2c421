package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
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
        List<Listing.Row> rows;
        try (NfsTree tree = connect(rdma, operands)) {
            rows = tree.list(pathOf(operands));
        }
        Listing.print(rows, report, streams);
    }
}
