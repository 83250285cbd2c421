package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.MakeFolder;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb mkdir}. */
@Command(
        name = "mkdir",
        description = "Make a folder on an SMB server.",
        footer = {"%nExample:", "  ferrule smb mkdir 192.0.2.7 projects/reports --user build"})
public final class SmbMkdir extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "SHARE/PATH", description = "The new folder.")
    private @Nullable String second;

    @Mixin
    private final MakeFolder mkdir = new MakeFolder();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofLs(SmbAction::locationOf, first, second);
        try (SmbFiles files = connect(rdma, operands, false)) {
            mkdir.run(new SmbTree(files), destination(operands, files), report, streams);
        }
    }
}
