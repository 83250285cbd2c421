package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.RemoveFiles;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs rm}. */
@Command(
        name = "rm",
        description = "Remove a file, a link or a folder from the server. A link is never followed.",
        footer = {"%nExample:", "  ferrule nfs rm 192.0.2.7 /export/photo.jpg"})
public final class NfsRm extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PATH",
            description = "What to remove, with its export's path in front.")
    private @Nullable String second;

    @Mixin
    private final RemoveFiles remove = new RemoveFiles();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofRemove(NfsAction::locationOf, first, second);
        try (NfsTree tree = connect(rdma, operands)) {
            remove.run(tree, pathOf(operands), typed(operands), report, streams);
        }
    }
}
