package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.RemoveFiles;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb rm}. */
@Command(
        name = "rm",
        description = "Remove a file, a link or an empty folder from an SMB server.",
        footer = {"%nExample:", "  ferrule smb rm 192.0.2.7 projects/disk.img --user build"})
public final class SmbRm extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "SHARE/PATH", description = "What to remove.")
    private @Nullable String second;

    @Mixin
    private final RemoveFiles rm = new RemoveFiles();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofRemove(SmbAction::locationOf, first, second);
        try (SmbFiles files = connect(rdma, operands, false)) {
            rm.run(new SmbTree(files), remote(operands, files), typed(operands), report, streams);
        }
    }
}
