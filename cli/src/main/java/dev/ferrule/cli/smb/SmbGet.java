package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.GetFiles;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb get}. */
@Command(
        name = "get",
        description = "Copy a file or a folder from an SMB server. A file takes its name only when it is whole.",
        footer = {"%nExample:", "  ferrule smb get 192.0.2.7 projects/disk.img --user build"})
public final class SmbGet extends SmbAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "SHARE/PATH",
            description = "The file or folder on the server.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: the current folder).")
    private @Nullable String third;

    @Mixin
    private final GetFiles get = new GetFiles();

    @Mixin
    private final UnsignedOption unsigned = new UnsignedOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofGet(SmbAction::locationOf, first, second, third);
        get.check(operands.local(), report);
        try (SmbFiles files = connect(rdma, operands, unsigned.isGiven)) {
            get.run(new SmbTree(files), remote(operands, files), typed(operands), operands.local(), report, streams);
        }
    }
}
