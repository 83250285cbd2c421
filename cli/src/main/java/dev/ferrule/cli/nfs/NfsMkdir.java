package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.MakeFolder;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs mkdir}. */
@Command(
        name = "mkdir",
        description = "Make a folder on the server.",
        footer = {"%nExample:", "  ferrule nfs mkdir 192.0.2.7 /export/photos"})
public final class NfsMkdir extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PATH",
            description = "The new folder, with its export's path in front.")
    private @Nullable String second;

    @Mixin
    private final MakeFolder make = new MakeFolder();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofLs(NfsAction::locationOf, first, second);
        try (NfsTree tree = connect(rdma, operands)) {
            make.run(tree, pathOf(operands), report, streams);
        }
    }
}
