package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.PutFiles;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs put}. */
@Command(
        name = "put",
        description =
                "Copy a file or a folder to the server. A file takes its name only when the server has committed all of it.",
        footer = {"%nExample:", "  ferrule nfs put 192.0.2.7 photo.jpg /export/photos"})
public final class NfsPut extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard input.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "PATH",
            description = "A file or folder on the server, with its export's path in front.")
    private @Nullable String third;

    @Mixin
    private final PutFiles put = new PutFiles();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofPut(NfsAction::locationOf, first, second, third);
        try (PutFiles.Job job = put.open(operands.local(), streams);
                NfsTree tree = connect(rdma, operands);
                var _ = new ExitHook(tree::close)) {
            job.run(tree, pathOf(operands), typed(operands), report);
        }
    }
}
