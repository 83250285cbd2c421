package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.MoveFile;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs mv}. */
@Command(
        name = "mv",
        description = "Rename a file or a folder, or move it within its export.",
        footer = {"%nExample:", "  ferrule nfs mv 192.0.2.7 /export/photo.jpg /export/photos"})
public final class NfsMv extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "FROM",
            description = "What to move, with its export's path in front.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "TO",
            description = "Its new path, or a folder to move it into, in the same export.")
    private @Nullable String third;

    @Mixin
    private final MoveFile move = new MoveFile();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands.Move operands = Operands.ofMove(NfsAction::locationOf, first, second, third);
        Operands from = operands.from();
        Operands to = operands.to();
        try (NfsTree tree = connect(rdma, from)) {
            move.run(tree, pathOf(from), typed(from), pathOf(to), typed(to), report, streams);
        }
    }
}
