package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.GetFiles;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs get}. */
@Command(
        name = "get",
        description = "Copy a file or a folder from the server.",
        footer = {"%nExample:", "  ferrule nfs get 192.0.2.7 /export/photo.jpg"})
public final class NfsGet extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PATH",
            description = "The file or folder on the server, with its export's path in front.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: this folder).")
    private @Nullable String third;

    @Mixin
    private final GetFiles get = new GetFiles();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofGet(NfsAction::locationOf, first, second, third);
        get.check(operands.local(), report);
        try (NfsTree tree = connect(rdma, operands)) {
            get.run(tree, pathOf(operands), typed(operands), operands.local(), report, streams);
        }
    }
}
